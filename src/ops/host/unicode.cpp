#include "ops/host/unicode.hpp"

#include <utf8proc.h>

#include <algorithm>
#include <ranges>

namespace ingot {
namespace {

constexpr std::int32_t replacement_character = 0xfffd;

void append_utf8(std::int32_t code, std::string& out) {
  std::array<std::uint8_t, 4> bytes{};
  out.append(reinterpret_cast<const char*>(bytes.data()), utf8proc_encode_char(code, bytes.data()));
}

void append_big_endian(std::int32_t word, int bytes, std::string& out) {
  while (bytes-- > 0) out += static_cast<char>(word >> (8 * bytes));
}

void append_utf16(std::int32_t code, std::string& out) {
  if (code < 0x10000) return append_big_endian(code, 2, out);
  append_big_endian(0xd800 + ((code - 0x10000) >> 10), 2, out);
  append_big_endian(0xdc00 + (code & 0x3ff), 2, out);
}

/// Surrogates and the code points that Unicode reserves for internal use are none.
bool is_character(std::int32_t code) {
  return utf8proc_codepoint_valid(code) && (code & 0xfffe) != 0xfffe && (code < 0xfdd0 || code > 0xfdef);
}

/// TensorFlow changes the case of a C string, so it ends at a zero byte.
std::vector<std::int32_t> characters_of(std::string_view text) {
  std::vector<std::int32_t> codes;
  for (Utf8Reader reader(text.substr(0, text.find('\0'))); !reader.done();) {
    const std::int32_t code = reader.next();
    codes.push_back(code == Utf8Reader::malformed ? replacement_character : code);
  }
  return codes;
}

/// Whether the first character that is not a mark, a modifier or punctuation within words has case.
template <class Codes>
bool leads_to_cased_letter(Codes codes) {
  constexpr std::u32string_view within_words = U"'.:\u00b7\u0387\u055f\u05f4\u2018\u2019\u2024\u2027";
  for (const std::int32_t code : codes) {
    switch (utf8proc_category(code)) {
      case UTF8PROC_CATEGORY_LU:
      case UTF8PROC_CATEGORY_LL:
      case UTF8PROC_CATEGORY_LT: return true;
      case UTF8PROC_CATEGORY_MN:
      case UTF8PROC_CATEGORY_ME:
      case UTF8PROC_CATEGORY_CF:
      case UTF8PROC_CATEGORY_LM:
      case UTF8PROC_CATEGORY_SK: break;
      default:
        if (within_words.find(static_cast<char32_t>(code)) == std::u32string_view::npos) return false;
    }
  }
  return false;
}

constexpr std::int32_t capital_dotted_i = 0x130;
constexpr std::int32_t capital_sharp_s = 0x1e9e;
constexpr std::int32_t capital_sigma = 0x3a3;
constexpr std::int32_t final_sigma = 0x3c2;

}  // namespace

std::int32_t Utf8Reader::next() {
  const auto* bytes = reinterpret_cast<const std::uint8_t*>(text_.data()) + offset_;
  const auto left = static_cast<int64_t>(text_.size() - offset_);
  std::int32_t code = 0;
  if (const int64_t size = utf8proc_iterate(bytes, left, &code); size > 0) {
    offset_ += size;
    return code;
  }
  // Bytes are the start of a valid sequence if plain continuation bytes complete them to a longer one.
  const auto starts_sequence = [&](int64_t size) {
    std::array<std::uint8_t, 4> completed = {0x80, 0x80, 0x80, 0x80};
    std::copy_n(bytes, size, completed.begin());
    return utf8proc_iterate(completed.data(), 4, &code) > size;
  };
  int64_t size = std::min<int64_t>(left, 3);
  while (size > 1 && !starts_sequence(size)) --size;
  offset_ += size;
  return malformed;
}

void append_lower_case(std::string_view text, std::string& out) {
  const std::vector<std::int32_t> codes = characters_of(text);
  const std::span all(codes);
  for (size_t i = 0; i < codes.size(); ++i) {
    const bool is_final_sigma = codes[i] == capital_sigma &&
                                leads_to_cased_letter(all.first(i) | std::views::reverse) &&
                                !leads_to_cased_letter(all.subspan(i + 1));
    append_utf8(is_final_sigma ? final_sigma : utf8proc_tolower(codes[i]), out);
    if (codes[i] == capital_dotted_i) out += "\u0307";
  }
}

void append_upper_case(std::string_view text, std::string& out) {
  for (const std::int32_t code : characters_of(text)) {
    // The letters that grow in upper case, such as ligatures, are those that grow when their case is folded.
    std::array<std::int32_t, 4> parts{};
    const int64_t count = utf8proc_decompose_char(code, parts.data(), parts.size(), UTF8PROC_CASEFOLD, nullptr);
    if (count > 1 && code != capital_dotted_i && code != capital_sharp_s) {
      for (const std::int32_t part : std::span(parts).first(count)) append_utf8(utf8proc_toupper(part), out);
    } else {
      append_utf8(utf8proc_toupper(code), out);
    }
  }
}

Types DecodeUnicode::infer(const Inference& in) const {
  const Dim& count = defined(defines, 0);
  return {{DType::i32, {count}}, {DType::i64, {require_strings(in[0], 1).shape[0] + 1}}, {DType::i64, {count}}};
}

Tensors DecodeUnicode::evaluate(const Evaluation& in) const {
  std::vector<std::int32_t> codes;
  Ints splits = {0};
  Ints offsets;
  for (const std::string_view text : in[0].strings()) {
    for (Utf8Reader reader(text); !reader.done();) {
      const auto offset = static_cast<int64_t>(reader.offset());
      const std::int32_t code = reader.next();
      const bool is_malformed = code == Utf8Reader::malformed;
      if (is_malformed && errors == BadText::strict) {
        throw Error({.cause = format("string {} is not valid UTF-8 at byte {}", splits.size() - 1, offset),
                     .fix = "encode the text as UTF-8"});
      }
      const bool is_bad = is_malformed || (replaces_controls && code < 0x20);
      if (is_bad && errors == BadText::ignore) continue;
      codes.push_back(is_bad ? static_cast<std::int32_t>(replacement) : code);
      offsets.push_back(offset);
    }
    splits.push_back(std::ssize(codes));
  }
  return {vector_of(codes), vector_of(splits), vector_of(offsets)};
}

Type EncodeUnicode::infer(const Inference& in) {
  require(in[0].dtype == DType::i32 && in[0].rank() == 1, "{} is not a vector of code points", in[0]);
  return {DType::string, {require_int64(in[1], 1).shape[0] - 1}};
}

Tensor EncodeUnicode::evaluate(const Evaluation& in) const {
  const auto splits = integers_of(in[1]);
  require_splits(splits, in[0].size());
  StringWriter writer;
  for (size_t row = 0; row + 1 < splits.size(); ++row) {
    for (int64_t i = splits[row]; i < splits[row + 1]; ++i) {
      std::int32_t code = in[0].data<std::int32_t>()[i];
      if (!is_character(code)) {
        require(errors != BadText::strict, "code point {} of row {} is not a Unicode character", i - splits[row], row);
        if (errors == BadText::ignore) continue;
        code = static_cast<std::int32_t>(replacement);
      }
      switch (encoding) {
        case Encoding::utf8: append_utf8(code, writer.bytes); break;
        case Encoding::utf16_be: append_utf16(code, writer.bytes); break;
        case Encoding::utf32_be: append_big_endian(code, 4, writer.bytes); break;
      }
    }
    writer.end();
  }
  return writer.finish({writer.count()});
}

}  // namespace ingot
