#include "numpy/npy.hpp"

#include <algorithm>
#include <charconv>
#include <cstring>

#include "base/coded.hpp"
#include "base/padded_strings.hpp"

namespace ingot {
namespace {

constexpr std::string_view magic = "\x93NUMPY";
/// NumPy's own limit.
constexpr std::size_t max_axes = 64;
/// Rows and strings without bytes cost the file nothing, but each costs its reader time and memory.
constexpr std::size_t max_empty_rows = 1 << 20;

[[noreturn]] void refuse_damaged() {
  throw Error({.cause = "it is cut short or is not a NumPy array", .fix = "write it again with numpy.savez"});
}

/// Removes and returns the first `count` bytes.
std::string_view take(std::string_view& bytes, std::size_t count) {
  if (count > bytes.size()) refuse_damaged();
  return std::exchange(bytes, bytes.substr(count)).substr(0, count);
}

/// NumPy's code without the byte order, such as "f4".
std::string type_code(DType dtype) { return format("{}{}", name_of(dtype).front(), size_of(dtype)); }

/// The header is a Python dictionary. This gives the text from the value of `key` on.
std::string_view value_of(std::string_view header, std::string_view key) {
  const std::size_t start = header.find_first_not_of(": ", header.find(':', header.find(format("'{}'", key))));
  if (start == std::string_view::npos) refuse_damaged();
  return header.substr(start);
}

bool is_text(std::string_view description) {
  return description.size() > 3 && (description[2] == 'S' || description[2] == 'U');
}

/// `description` starts like "'<f4'".
DType parse_dtype(std::string_view description) {
  for (int i = 0; i <= static_cast<int>(DType::f64); ++i) {
    const auto dtype = static_cast<DType>(i);
    if (description.size() > 2 && description.substr(2).starts_with(type_code(dtype) + "'")) return dtype;
  }
  if (description.starts_with("'|O")) {
    throw Error({.cause = "it holds pickled Python objects, which only Python can read",
                 .fix = "save strings as an S or U array, as with array.astype('S')"});
  }
  throw Error({.cause = "its elements are not strings, booleans, integers or floats of 16 to 64 bits",
               .fix = "convert it to the type that the model takes"});
}

/// `tuple` starts like "(2, 3)".
Sizes parse_shape(std::string_view tuple) {
  tuple = tuple.substr(0, tuple.find(')'));
  Sizes shape;
  for (std::size_t at = 0; (at = tuple.find_first_not_of("(, ", at)) != std::string_view::npos;) {
    const auto [end, failure] = std::from_chars(tuple.data() + at, tuple.data() + tuple.size(), shape.emplace_back());
    if (failure != std::errc() || shape.back() < 0 || shape.size() > max_axes) refuse_damaged();
    at = end - tuple.data();
  }
  return shape;
}

/// `description` starts like "'<f4'" or "'<U5'".
std::size_t element_width(std::string_view description) {
  if (!is_text(description)) return size_of(parse_dtype(description));
  std::uint32_t length = 0;
  if (std::from_chars(description.data() + 3, description.data() + description.size(), length).ec != std::errc()) {
    refuse_damaged();
  }
  return length * (description[2] == 'U' ? sizeof(char32_t) : 1);
}

/// Nothing may be allocated for the elements until the file has shown that it holds so many bytes.
std::size_t stored_size(const Sizes& shape, std::size_t width) {
  std::size_t places = 1;
  std::size_t size = width;
  for (const std::size_t extent : shape) {
    if (__builtin_mul_overflow(size, extent, &size)) refuse_damaged();
    if (__builtin_mul_overflow(places, extent, &places)) refuse_damaged();
  }
  if (size == 0 && !shape.empty() && std::max<std::size_t>(places, shape.front()) > max_empty_rows) {
    throw Error({.cause = format("it has the shape {} but no bytes, and the limit for that is {} rows or strings",
                                 shape, max_empty_rows),
                 .fix = "write it again with numpy.savez"});
  }
  return size;
}

void copy_from_column_major(std::string_view from, const Array& to) {
  const Sizes& shape = to.shape();
  const std::size_t width = size_of(to.dtype());
  for (std::size_t source = 0; source < to.size(); ++source) {
    std::size_t target = 0;
    std::size_t rest = source;
    for (const std::size_t size : shape) {
      target = target * size + rest % size;
      rest /= size;
    }
    std::memcpy(to.data<char>() + target * width, &from[source * width], width);
  }
}

void swap_bytes(const Array& array) {
  const std::size_t width = size_of(array.dtype());
  for (std::size_t at = 0; at < array.bytes(); at += width) {
    std::reverse(array.data<char>() + at, array.data<char>() + at + width);
  }
}

Array decode_strings(std::string_view description, const Sizes& shape, bool is_column_major, std::string_view bytes) {
  const bool is_utf32 = description[2] == 'U';
  const Array padded(is_utf32 ? DType::u32 : DType::u8, {std::ssize(bytes) / (is_utf32 ? 4 : 1)});
  std::ranges::copy(bytes, padded.data<char>());
  if (description[1] == '>') swap_bytes(padded);
  std::vector<std::string> strings =
      unpad_strings({padded.data<char>(), padded.bytes()}, stored_size(shape, 1), is_utf32);
  if (!is_column_major) return Array::of_strings(shape, std::move(strings));

  const Array stored = Array::of_strings(shape, std::move(strings));
  const Array ordered(DType::string, shape);
  copy_from_column_major({stored.data<char>(), stored.bytes()}, ordered);
  return Array::of_strings(shape, {ordered.strings().begin(), ordered.strings().end()});
}

/// The magic, the version and the header. `description` is like "<f4".
std::string preamble(std::string_view description, const Sizes& shape) {
  std::string header = format("{{'descr': '{}', 'fortran_order': False, 'shape': ({}{}), }}", description,
                              fmt::join(shape, ", "), shape.size() == 1 ? "," : "");
  // After the magic come two bytes of version and two of length, and the elements start at a multiple of 64.
  header.append(63 - (magic.size() + 4 + header.size()) % 64, ' ').push_back('\n');
  std::string bytes(magic);
  bytes.append({1, 0, static_cast<char>(header.size() % 256), static_cast<char>(header.size() / 256)});
  return bytes.append(header);
}

std::string encode_strings(const Array& array) {
  std::size_t width = 1;
  for (const std::string_view text : array.strings()) {
    if (text.ends_with('\0')) {
      throw Error({.cause = "a string ends in a zero byte, which NumPy's files cannot hold",
                   .fix = "run the engine from Python or C++"});
    }
    width = std::max(width, text.size());
  }
  std::string bytes = preamble(format("|S{}", width), array.shape());
  for (const std::string_view text : array.strings()) bytes.append(text).append(width - text.size(), '\0');
  return bytes;
}

/// Reads all that precedes the elements, and returns the header.
template <class Read>
auto read_header(Read&& read) {
  if (read(magic.size()) != magic) refuse_damaged();
  const bool is_version_1 = read(2).front() == 1;
  const auto length = read(is_version_1 ? 2 : 4);
  std::uint32_t header_size = 0;
  std::memcpy(&header_size, length.data(), length.size());
  return read(header_size);
}

}  // namespace

bool is_npy(std::string_view bytes) { return bytes.starts_with(magic); }

Array decode_npy(std::string_view bytes) {
  const std::string_view header = read_header([&](std::size_t count) { return take(bytes, count); });
  const std::string_view description = value_of(header, "descr");
  const Sizes shape = parse_shape(value_of(header, "shape"));
  const bool is_column_major = value_of(header, "fortran_order").starts_with("True");
  const std::string_view elements = take(bytes, stored_size(shape, element_width(description)));
  if (is_text(description)) return decode_strings(description, shape, is_column_major, elements);
  Array array(parse_dtype(description), shape);
  if (is_column_major) {
    copy_from_column_major(elements, array);
  } else {
    std::ranges::copy(elements, array.data<char>());
  }
  if (description[1] == '>') swap_bytes(array);
  return array;
}

NpyRows::NpyRows(std::function<std::string(std::size_t)> read) : read_(std::move(read)) {
  const std::string header = read_header([&](std::size_t count) {
    std::string bytes = read_(count);
    if (bytes.size() != count) refuse_damaged();
    return bytes;
  });
  const std::string_view description = value_of(header, "descr");
  Sizes shape = parse_shape(value_of(header, "shape"));
  const std::size_t size = stored_size(shape, element_width(description));
  if (shape.empty() || size == 0 || value_of(header, "fortran_order").starts_with("True")) return;
  count_ = std::exchange(shape.front(), 1);
  row_preamble_ = preamble(description.substr(1, description.find('\'', 1) - 1), shape);
  row_bytes_ = size / *count_;
}

Array NpyRows::next() { return decode_npy(row_preamble_ + read_(row_bytes_)); }

std::string encode_npy(const Array& array) {
  if (array.dtype() == DType::string) return encode_strings(array);
  // NumPy's files have none of the types of ml_dtypes.
  const DType dtype = array.dtype();
  const bool is_widened = dtype == DType::bf16 || dtype == DType::f8e4m3 || is_coded(dtype);
  const Array stored = is_widened ? array.as(is_coded_integer(dtype) ? DType::i8 : DType::f32) : array;
  return preamble("<" + type_code(stored.dtype()), stored.shape()).append(stored.data<char>(), stored.bytes());
}

}  // namespace ingot
