#include "import/onnx/tensors.hpp"

#include <algorithm>
#include <array>
#include <charconv>

#include "base/coded.hpp"
#include "import/common/stored_tensor.hpp"
#include "import/common/wire.hpp"
#include "import/onnx/coded.hpp"

namespace ingot::onnx {
namespace {

namespace fs = std::filesystem;

constexpr auto fix_data_file = "copy the model's data files, whole, into the model's folder";

constexpr auto dtype_codes = std::to_array<std::pair<int64_t, DType>>(
    {{1, DType::f32},       {2, DType::u8},      {3, DType::i8},        {4, DType::u16},    {5, DType::i16},
     {6, DType::i32},       {7, DType::i64},     {9, DType::boolean},   {10, DType::f16},   {11, DType::f64},
     {12, DType::u32},      {13, DType::u64},    {16, DType::bf16},     {8, DType::string}, {17, DType::f8e4m3},
     {18, DType::f8e4m3uz}, {19, DType::f8e5m2}, {20, DType::f8e5m2uz}, {21, DType::u4},    {22, DType::i4},
     {23, DType::f4e2m1},   {24, DType::f8e8m0}, {25, DType::u2},       {26, DType::i2}});

struct StoredTensor {
  int64_t type_code = 0;
  Ints shape;
  std::optional<std::string_view> raw;
  std::vector<float> floats;
  std::vector<double> doubles;
  Ints integers;  ///< The narrow floats are stored here too, as their bits.
  std::vector<std::string> strings;
  bool is_external = false;
  std::map<Name, std::string_view> external_data;
};

std::pair<Name, std::string_view> parse_entry(std::string_view message) {
  std::pair<Name, std::string_view> entry;
  for_each_field(message, [&](const WireField& field) {
    if (field.number() == 1) entry.first = field.bytes();
    if (field.number() == 2) entry.second = field.bytes();
  });
  return entry;
}

StoredTensor parse_tensor(std::string_view message) {
  StoredTensor tensor;
  for_each_field(message, [&](const WireField& field) {
    switch (field.number()) {
      case 1: field.append_to(tensor.shape); break;
      case 2: tensor.type_code = field.integer(); break;
      case 4: field.append_to(tensor.floats); break;
      case 5:
      case 7:
      case 11: field.append_to(tensor.integers); break;
      case 6: tensor.strings.emplace_back(field.bytes()); break;
      case 9: tensor.raw = field.bytes(); break;
      case 10: field.append_to(tensor.doubles); break;
      case 13: tensor.external_data.insert(parse_entry(field.bytes())); break;
      case 14: tensor.is_external = field.integer() == 1; break;
      default: break;
    }
  });
  require(tensor.shape.size() <= max_rank, "a tensor has {} axes, and the limit is {}", tensor.shape.size(), max_rank);
  return tensor;
}

Tensor from_listed_elements(const StoredTensor& stored, DType dtype, const Ints& shape) {
  const int64_t listed = stored.floats.size() + stored.doubles.size() + stored.integers.size() + stored.strings.size();
  require(element_count(shape) <= listed, "{} values do not fill the shape {}", listed, shape);
  if (dtype == DType::f32) return Tensor::of(shape, stored.floats);
  if (dtype == DType::f64) return Tensor::of(shape, stored.doubles);
  if (dtype == DType::string) return Tensor::of_strings(shape, stored.strings);
  const Tensor integers = Tensor::of(shape, stored.integers);
  return is_half(dtype) ? retyped(integers.cast(size_of(dtype) == 1 ? DType::u8 : DType::u16), dtype)
                        : integers.cast(dtype);
}

/// Each byte holds as many codes as fit, from its low bits up.
Tensor unpacked(const Tensor& bytes, DType dtype, const Ints& shape) {
  const int bits = code_bits(dtype);
  if (bits == 8) return retyped(bytes.reshaped(shape), dtype);
  Tensor codes(dtype, shape);
  for (int64_t i = 0; i < codes.size(); ++i) {
    codes.data<std::uint8_t>()[i] = (bytes.data<std::uint8_t>()[i * bits / 8] >> (i * bits % 8)) & ((1 << bits) - 1);
  }
  return codes;
}

size_t parse_byte_count(std::string_view text) {
  size_t count = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), count);
  require(error == std::errc() && end == text.data() + text.size(), "'{}' is not a number of bytes", printable(text));
  return count;
}

bool lies_within(const fs::path& file, const fs::path& folder) {
  return std::ranges::mismatch(folder, file).in1 == folder.end();
}

}  // namespace

DType dtype_from_code(int64_t code) {
  static const std::map<int64_t, std::string_view> others = {
      {0, "undefined"}, {14, "complex64"}, {15, "complex128"}, {27, "float6e2m3"}, {28, "float6e3m2"}};
  const auto* found = std::ranges::find(dtype_codes, code, &std::pair<int64_t, DType>::first);
  if (found != dtype_codes.end()) return found->second;
  const std::string name = others.contains(code) ? std::string(others.at(code)) : format("number {}", code);
  throw Error({.cause = format("the element type {} is not supported", name),
               .fix = "export the model with another element type there, such as float32"});
}

int64_t code_of(DType dtype) {
  return std::ranges::find(dtype_codes, dtype, &std::pair<int64_t, DType>::second)->first;
}

TensorReader::TensorReader(fs::path model_path, MappedFile model_file)
    : model_path_(std::move(model_path)), model_file_(std::move(model_file)) {}

Tensor TensorReader::read(const TensorProto& proto) {
  if (proto.is_sparse) return read_sparse(proto.message);
  const StoredTensor stored = parse_tensor(proto.message);
  const DType dtype = dtype_from_code(stored.type_code);
  const auto elements = [&](DType held, const Ints& shape) {
    if (held == DType::string || (!stored.is_external && !stored.raw)) return from_listed_elements(stored, held, shape);
    const int64_t length = element_count(shape) * static_cast<int64_t>(size_of(held));
    const MappedFile source =
        stored.is_external ? external_bytes(stored.external_data, length) : MappedFile{*stored.raw, model_file_.owner};
    return stored_tensor(held, shape, source.bytes, source.owner);
  };
  if (!is_coded(dtype)) return elements(dtype, stored.shape);
  const int64_t per_byte = 8 / code_bits(dtype);
  return unpacked(elements(DType::u8, {(element_count(stored.shape) + per_byte - 1) / per_byte}), dtype, stored.shape);
}

/// The indices are either places in the flattened tensor, or rows of coordinates.
Tensor TensorReader::read_sparse(std::string_view message) {
  Tensor values;
  Ints indices;
  Ints shape;
  for_each_field(message, [&](const WireField& field) {
    if (field.number() == 1) values = read({field.bytes()});
    if (field.number() == 2) indices = read({field.bytes()}).to_vector<int64_t>();
    if (field.number() == 3) field.append_to(shape);
  });
  require(shape.size() <= max_rank && element_count(shape) <= max_extent && values.dtype() != DType::string,
          "a sparse tensor must hold at most {} numbers", max_extent);
  Tensor dense(values.dtype(), shape);
  const Ints sizes = std::ssize(indices) == values.size() ? Ints{dense.size()} : shape;
  require(indices.size() == values.size() * sizes.size(), "a sparse tensor's indices do not fit its values");
  const size_t width = size_of(values.dtype());
  for (int64_t i = 0; i < values.size(); ++i) {
    int64_t place = 0;
    for (size_t axis = 0; axis < sizes.size(); ++axis) {
      const int64_t index = indices[i * sizes.size() + axis];
      require(index >= 0 && index < sizes[axis], "a sparse tensor has an index outside its shape {}", shape);
      place = place * sizes[axis] + index;
    }
    std::copy_n(values.data() + i * width, width, dense.data() + place * width);
  }
  return dense;
}

MappedFile TensorReader::external_bytes(const ExternalData& keys, int64_t natural_length) {
  require(keys.contains("location"), "a tensor is stored outside the model, which does not say where");
  const Name location = keys.at("location");
  if (!data_files_.contains(location)) data_files_[location] = map_file(data_file_path(location));
  const MappedFile& file = data_files_.at(location);
  const size_t offset = keys.contains("offset") ? parse_byte_count(keys.at("offset")) : 0;
  const size_t length = keys.contains("length") ? parse_byte_count(keys.at("length")) : natural_length;
  if (offset > file.bytes.size() || length > file.bytes.size() - offset) {
    throw Error({.cause = format("the data file '{}' is truncated: it has {} bytes, and a tensor takes {} from byte {}",
                                 printable(location), file.bytes.size(), length, offset),
                 .fix = fix_data_file});
  }
  return {file.bytes.substr(offset, length), file.owner};
}

/// A model must not be able to pull other files of the user's into an engine.
fs::path TensorReader::data_file_path(const fs::path& location) const {
  const auto refuse = [&](std::string_view problem) {
    throw Error(
        {.cause = format("the data file '{}' {}", printable(location.string()), problem), .fix = fix_data_file});
  };
  constexpr auto outside = "lies outside the model's folder";
  if (location.is_absolute() || lies_within(location.lexically_normal(), "..")) refuse(outside);
  const auto resolved = [&](const fs::path& path) {
    std::error_code error;
    fs::path real = fs::canonical(path, error);
    if (error) refuse(format("cannot be read: {}", error.message()));
    return real;
  };
  const fs::path folder = resolved(fs::absolute(model_path_).parent_path());
  fs::path file = resolved(folder / location);
  // In a Hugging Face cache, the model and its data are both links into one folder of blobs.
  const bool beside_real_model = file.parent_path() == resolved(model_path_).parent_path();
  if (!lies_within(file, folder) && !beside_real_model) refuse(outside);
  return file;
}

}  // namespace ingot::onnx
