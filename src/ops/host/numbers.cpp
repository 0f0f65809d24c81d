#include "ops/host/numbers.hpp"

#include <fmt/printf.h>

#include <algorithm>
#include <charconv>
#include <clocale>
#include <cstring>

namespace ingot {
namespace {

/// Far above any real field, and low enough that padding cannot exhaust memory.
constexpr int64_t max_field_width = 1 << 16;

template <class T>
bool parse_integer(std::string_view text, T& number) {
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  const auto [end, failure] = std::from_chars(text.data(), text.data() + text.size(), number);
  return failure == std::errc() && end == text.data() + text.size();
}

/// `convert` is strtof_l or strtod_l. Unlike from_chars, they take signs and hexadecimals, and overflow to infinity.
template <class T>
bool parse_float(std::string_view text, T& number, T (*convert)(const char*, char**, locale_t)) {
  static const locale_t plain = newlocale(LC_ALL_MASK, "C", nullptr);
  const std::string terminated(text);
  char* end = nullptr;
  number = convert(terminated.c_str(), &end, plain);
  return !text.empty() && end == terminated.data() + terminated.size();
}

void append_integer(int64_t number, std::string& out) {
  std::array<char, 20> digits{};
  out.append(digits.data(), std::to_chars(digits.begin(), digits.end(), number).ptr - digits.data());
}

/// The fewest of two numbers of digits that reads back exactly.
template <class T>
std::string round_trip_text(T number, int few_digits, int many_digits) {
  const std::string brief = format("{:.{}g}", number, few_digits);
  T read = 0;
  std::from_chars(brief.data(), brief.data() + brief.size(), read);
  return read == number ? brief : format("{:.{}g}", number, many_digits);
}

std::string quoted_text(std::string_view text) {
  constexpr std::string_view special = "\n\r\t\"'\\";
  std::string out = "\"";
  for (const char c : text) {
    if (const size_t place = special.find(c); place != std::string_view::npos) {
      out.append({'\\', "nrt\"'\\"[place]});
    } else if ((c >= 0 && c < ' ') || c == 0x7f) {
      out += format("\\{:03o}", static_cast<int>(c));
    } else {
      out += c;
    }
  }
  return out + '"';
}

std::string element_text(const Tensor& x, int64_t i) {
  if (x.dtype() == DType::string) return quoted_text(x.strings()[i]);
  return visit_dtype(x.dtype(), [&]<class T>() {
    const auto number = static_cast<ArithmeticType<T>>(x.data<T>()[i]);
    if constexpr (std::is_integral_v<T>) {
      return format("{:d}", number);
    } else {
      return sizeof(T) == 8 ? round_trip_text(number, 15, 17) : round_trip_text(number, 6, 9);
    }
  });
}

/// Shows the block of `x` that spans the axes from `axis` on, and is the `block`th of its size.
void append_block(const Tensor& x, size_t axis, int64_t block, int64_t edge_items, std::string& out) {
  const size_t rank = x.shape().size();
  if (axis == rank) {
    out += element_text(x, block);
    return;
  }
  const int64_t size = x.shape()[axis];
  const std::string gap = axis + 1 == rank ? " " : std::string(rank - axis - 1, '\n') + std::string(axis + 1, ' ');
  out += '[';
  for (int64_t i = 0; i < size; ++i) {
    if (i > 0) out += gap;
    if (i == edge_items && i < size - edge_items) {
      out += "...";
      i = size - edge_items - 1;
    } else {
      append_block(x, axis + 1, block * size + i, edge_items, out);
    }
  }
  out += ']';
}

}  // namespace

bool parse_number(std::string_view text, Tensor& numbers, int64_t i) {
  text = stripped(text);
  switch (numbers.dtype()) {
    case DType::f32: return parse_float(text, numbers.data<float>()[i], strtof_l);
    case DType::f64: return parse_float(text, numbers.data<double>()[i], strtod_l);
    case DType::i32: return parse_integer(text, numbers.data<std::int32_t>()[i]);
    case DType::i64: return parse_integer(text, numbers.data<int64_t>()[i]);
    case DType::u32: return parse_integer(text, numbers.data<std::uint32_t>()[i]);
    case DType::u64: return parse_integer(text, numbers.data<std::uint64_t>()[i]);
    default: fail("text cannot be parsed as {}", numbers.dtype());
  }
}

Type PrintNumbers::infer(const Inference& in) const {
  require(in[0].dtype != DType::list, "a list cannot be printed");
  require(flag.size() <= 1 && flag.find_first_not_of(" +-0#") == std::string::npos,
          "the fill must be a space, '+', '-', '0' or '#'");
  require(std::max(width, precision) <= max_field_width, "a field cannot be wider than {}", max_field_width);
  require(is_float(in[0].dtype) || (precision < 0 && notation == Kind::fixed), "{} has no precision or notation",
          in[0].dtype);
  return {DType::string, in[0].shape};
}

Tensor PrintNumbers::evaluate(const Evaluation& in) const {
  const Tensor& x = in[0];
  StringWriter writer;
  const auto write_each = [&]<class T>(const T* elements, auto&& append) {
    for (int64_t i = 0; i < x.size(); ++i) {
      append(elements[i]);
      writer.end();
    }
    return writer.finish(x.shape());
  };
  if (x.dtype() == DType::boolean) {
    return write_each(x.data<bool>(), [&](bool truth) { writer.bytes += truth ? "true" : "false"; });
  }
  if (is_integer(x.dtype()) && x.dtype() != DType::u64 && flag.empty() && width < 0) {
    return write_each(x.cast(DType::i64).data<int64_t>(), [&](int64_t n) { append_integer(n, writer.bytes); });
  }
  const bool is_unsigned = name_of(x.dtype()).starts_with('u');
  // printf gives an unsigned number no sign, but fmt would.
  const bool drops_flag = is_unsigned && (flag == "+" || flag == " ");
  const std::string start = format("%{}{}", drops_flag ? "" : flag, width > 0 ? std::to_string(width) : "");
  const auto print = [&](std::string_view conversion) {
    return [&, pattern = start + std::string(conversion)](auto value) { writer.bytes += fmt::sprintf(pattern, value); };
  };
  if (x.dtype() == DType::string) return write_each(x.data<std::string_view>(), print("s"));
  if (is_float(x.dtype())) {
    const std::string digits = precision >= 0 ? format(".{}", precision) : "";
    return write_each(x.cast(DType::f64).data<double>(), print(digits + "feg"[static_cast<int>(notation)]));
  }
  if (is_unsigned) return write_each(x.cast(DType::u64).data<std::uint64_t>(), print("u"));
  return write_each(x.cast(DType::i64).data<int64_t>(), print("d"));
}

Type ParseNumbers::infer(const Inference& in) const { return {dtype, require_strings(in[0]).shape}; }

Tensor ParseNumbers::evaluate(const Evaluation& in) const {
  Tensor numbers(dtype, in[0].shape());
  for (int64_t i = 0; i < numbers.size(); ++i) {
    if (parse_number(in[0].strings()[i], numbers, i)) continue;
    throw Error({.cause = format("string {} does not spell a number of type {}", i, dtype),
                 .fix = "check the values of the inputs"});
  }
  return numbers;
}

Type DecodeRaw::infer(const Inference& in) const {
  require(is_numeric(dtype), "bytes cannot be read as {}", dtype);
  Type type{dtype, require_strings(in[0]).shape};
  type.shape.push_back(defined(size, 0));
  return type;
}

Tensor DecodeRaw::evaluate(const Evaluation& in) const {
  const auto strings = in[0].strings();
  const size_t width = size_of(dtype);
  const bool is_fixed = defines.empty();
  const size_t row_bytes = is_fixed          ? size.front().evaluate(in.bindings) * width
                           : strings.empty() ? 0
                                             : strings[0].size();
  require(row_bytes % width == 0, "{} bytes are not a whole number of {} elements", row_bytes, dtype);
  Ints shape = in[0].shape();
  shape.push_back(static_cast<int64_t>(row_bytes / width));
  Tensor result(dtype, std::move(shape));
  char* const first = result.data<char>();
  char* row = first;
  for (const std::string_view bytes : strings) {
    require(is_fixed || bytes.size() == row_bytes, "the strings must be equally long, but have {} and {} bytes",
            row_bytes, bytes.size());
    std::ranges::copy(bytes.substr(0, row_bytes), row);
    row += row_bytes;
  }
  if (is_big_endian) {
    for (char* element = first; element < row; element += width) std::reverse(element, element + width);
  }
  if (dtype == DType::boolean) std::transform(first, row, first, [](char byte) { return byte != 0; });
  return result;
}

Type PrintTensor::infer(const Inference& in) {
  require(in[0].dtype != DType::list, "a list cannot be printed");
  return {DType::string, {}};
}

Tensor PrintTensor::evaluate(const Evaluation& in) const {
  StringWriter writer;
  append_block(in[0], 0, 0, edge_items, writer.bytes);
  writer.end();
  return writer.finish({});
}

}  // namespace ingot
