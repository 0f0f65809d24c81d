#include "ops/host/text.hpp"

#include <algorithm>

#include "ops/host/unicode.hpp"

namespace ingot {
namespace {

constexpr std::string_view base64_digits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_";

void append_base64(std::string_view bytes, bool is_padded, std::string& out) {
  unsigned bits = 0;
  int held = 0;
  for (const unsigned char byte : bytes) {
    bits = bits << 8 | byte;
    for (held += 8; held >= 6; held -= 6) out += base64_digits[bits >> (held - 6) & 63];
  }
  if (held > 0) out += base64_digits[bits << (6 - held) & 63];
  if (is_padded) out.append((3 - bytes.size() % 3) % 3, '=');
}

void append_from_base64(std::string_view text, std::string& out) {
  static constexpr auto values = [] {
    std::array<std::int8_t, 256> table{};
    table.fill(-1);
    for (std::int8_t i = 0; i < 64; ++i) table[base64_digits[i]] = i;
    return table;
  }();
  if (text.size() % 4 == 0) text.remove_suffix(text.ends_with("==") ? 2 : text.ends_with('=') ? 1 : 0);
  bool is_valid = text.size() % 4 != 1;
  unsigned bits = 0;
  int held = 0;
  for (const unsigned char digit : text) {
    is_valid = is_valid && values[digit] >= 0;
    bits = bits << 6 | (values[digit] & 63);
    held += 6;
    if (held >= 8) out += static_cast<char>(bits >> (held -= 8));
  }
  if (!is_valid) {
    throw Error({.cause = "a string is not web-safe base64", .fix = "encode it with - and _ in place of + and /"});
  }
}

/// Flips the case of the 26 letters from `first` on.
Tensor with_ascii_case(const Tensor& x, char first) {
  return rewrite_strings(x, [first](std::string_view text, std::string& out) {
    for (const char c : text) out += c >= first && c < first + 26 ? static_cast<char>(c ^ 0x20) : c;
  });
}

bool starts_character(char byte) { return (byte & 0xc0) != 0x80; }

int64_t length_of(std::string_view text, bool in_characters) {
  return in_characters ? std::ranges::count_if(text, starts_character) : std::ssize(text);
}

/// The bytes that the first `count` units take, or all if there are fewer.
size_t prefix_size(std::string_view text, int64_t count, bool in_characters) {
  if (!in_characters) return std::min<size_t>(count, text.size());
  size_t size = 0;
  for (; count > 0 && size < text.size(); --count) {
    size = std::find_if(text.begin() + size + 1, text.end(), starts_character) - text.begin();
  }
  return size;
}

}  // namespace

Type MapText::infer(const Inference& in) { return require_strings(in[0]); }

Tensor MapText::evaluate(const Evaluation& in) const {
  switch (kind) {
    case Kind::strip: return map_strings(in[0], stripped);
    case Kind::lower_ascii: return with_ascii_case(in[0], 'A');
    case Kind::upper_ascii: return with_ascii_case(in[0], 'a');
    case Kind::lower_unicode: return rewrite_strings(in[0], append_lower_case);
    case Kind::upper_unicode: return rewrite_strings(in[0], append_upper_case);
    case Kind::from_base64: return rewrite_strings(in[0], append_from_base64);
    default:
      return rewrite_strings(in[0], [this](std::string_view bytes, std::string& out) {
        append_base64(bytes, kind == Kind::to_padded_base64, out);
      });
  }
}

Type StringLength::infer(const Inference& in) { return {DType::i32, require_strings(in[0]).shape}; }

Tensor StringLength::evaluate(const Evaluation& in) const {
  return map_strings(
      in[0], [this](std::string_view text) { return static_cast<std::int32_t>(length_of(text, in_characters)); });
}

Type Substring::infer(const Inference& in) {
  const Type bounds{DType::i64, require_strings(in[0]).shape};
  require(in[1] == bounds && in[2] == bounds, "the starts and the lengths must be {}", bounds);
  return in[0];
}

Tensor Substring::evaluate(const Evaluation& in) const {
  const auto* starts = in[1].data<int64_t>();
  const auto* lengths = in[2].data<int64_t>();
  return map_strings(in[0], [&](std::string_view text) {
    const int64_t size = length_of(text, in_characters);
    const int64_t start = *starts++;
    const int64_t length = *lengths++;
    // TensorFlow lets a start in bytes, but not one in characters, stand at the very end.
    const int64_t last = in_characters && size > 0 ? size - 1 : size;
    if (start < -size || start > last) {
      throw Error({.cause = format("a string of length {} has no position {}", size, start),
                   .fix = "check the values of the inputs"});
    }
    text.remove_prefix(prefix_size(text, start < 0 ? start + size : start, in_characters));
    if (length < 0) return in_characters ? std::string_view() : text;
    return text.substr(0, prefix_size(text, length, in_characters));
  });
}

Type EqualStrings::infer(const Inference& in) {
  require(require_strings(in[1]).rank() == 0 || in[1] == in[0], "{} and {} cannot be compared", in[0], in[1]);
  return {DType::boolean, require_strings(in[0]).shape};
}

Tensor EqualStrings::evaluate(const Evaluation& in) {
  const auto others = in[1].strings();
  size_t i = 0;
  return map_strings(in[0], [&](std::string_view text) { return text == others[others.size() == 1 ? 0 : i++]; });
}

}  // namespace ingot
