#include "import/tf/format/tensor_proto.hpp"

#include <algorithm>
#include <protozero/varint.hpp>

#include "import/common/stored_tensor.hpp"
#include "import/common/wire.hpp"

namespace ingot::tf {
namespace {

constexpr int64_t max_filled_elements = 1 << 20;

struct TensorProto {
  int64_t type = 0;
  Ints shape;
  std::string_view content;
  // Without `content`, the elements are in the list that suits their type.
  std::vector<float> floats;
  std::vector<double> doubles;
  Ints integers;  ///< Also the bits of 16-bit floats.
  Names strings;
};

TensorProto decode_proto(std::string_view message) {
  TensorProto proto;
  for_each_field(message, [&](const WireField& field) {
    switch (field.number()) {
      case 1: proto.type = field.integer(); break;
      case 2: proto.shape = decode_shape(field.bytes()).value_or(Ints{-1}); break;
      case 4: proto.content = field.bytes(); break;
      case 5:
      case 9: field.append_to(proto.floats); break;
      case 6:
      case 12: field.append_to(proto.doubles); break;
      case 8: proto.strings.push_back(field.bytes()); break;
      case 7:
      case 10:
      case 11:
      case 13:
      case 16:
      case 17: field.append_to(proto.integers); break;
      default: break;
    }
  });
  return proto;
}

/// The last listed element, of `parts` numbers, repeats to fill the shape. No elements at all means zeros.
template <class T>
Tensor filled(const Ints& shape, const std::vector<T>& listed, size_t parts = 1) {
  if (element_count(shape) > max_extent) throw damaged(format("a constant has the shape {}", shape));
  if (std::ssize(listed) > element_count(shape) || listed.size() % parts != 0)
    throw damaged("the elements of a constant do not fit its shape");
  const bool stays_short = element_count(shape) > std::max(std::ssize(listed), max_filled_elements);
  Tensor tensor(dtype_of<T>, stays_short ? Ints{static_cast<int64_t>(std::max(listed.size(), parts))} : shape);
  T* rest = std::ranges::copy(listed, tensor.data<T>()).out;
  for (; listed.size() >= parts && rest != tensor.data<T>() + tensor.size(); ++rest) *rest = *(rest - parts);
  return tensor;
}

Tensor elements_of(const TensorProto& proto, std::shared_ptr<const void> owner) {
  const DType dtype = to_dtype(proto.type);
  if (dtype == DType::string) {
    if (!proto.content.empty()) return decode_packed_strings(proto.shape, proto.content, 0, std::move(owner));
    Tensor strings = filled(proto.shape, proto.strings);
    strings.retain(std::move(owner));
    return strings;
  }
  if (!proto.content.empty()) return stored_tensor(dtype, proto.shape, proto.content, std::move(owner));
  if (dtype == DType::f32) return filled(proto.shape, proto.floats);
  if (dtype == DType::f64) return filled(proto.shape, proto.doubles);
  const Tensor integers = filled(proto.shape, proto.integers);
  if (!is_half(dtype)) return integers.cast(dtype);
  const auto bits = std::make_shared<const Tensor>(integers.cast(DType::u16));
  return {dtype, bits->shape(), bits->bytes(), bits};
}

}  // namespace

DType to_dtype(int64_t type) {
  constexpr int64_t reference_offset = 100;
  std::string_view kind = "quantized or unknown";
  switch (type > reference_offset ? type - reference_offset : type) {
    case 1: return DType::f32;
    case 2: return DType::f64;
    case 3: return DType::i32;
    case 4: return DType::u8;
    case 5: return DType::i16;
    case 6: return DType::i8;
    case 7: return DType::string;
    case 9: return DType::i64;
    case 10: return DType::boolean;
    case 11: return DType::i8;  // This and the next are quantized.
    case 12: return DType::u8;
    case 14: return DType::bf16;
    case 17: return DType::u16;
    case 19: return DType::f16;
    case 22: return DType::u32;
    case 23: return DType::u64;
    case 8:
    case 18: kind = "complex"; break;
    case 20: kind = "resource"; break;
    case 21: kind = "variant"; break;
    default: break;
  }
  throw Error({.cause = format("Ingot does not support {} elements (TensorFlow's type {})", kind, type),
               .fix = "export the model without them, or name inputs and outputs around it"});
}

std::optional<DType> complex_part_dtype(int64_t type) {
  if (type == 8) return DType::f32;
  return type == 18 ? std::optional(DType::f64) : std::nullopt;
}

std::optional<StoredConstant> decode_complex_tensor(std::string_view message, std::shared_ptr<const void> owner) {
  TensorProto proto = decode_proto(message);
  const auto dtype = complex_part_dtype(proto.type);
  if (!dtype) return std::nullopt;
  proto.shape.push_back(2);
  if (!proto.content.empty()) return {{Tensor(*dtype, proto.shape, proto.content, std::move(owner)), proto.shape}};
  return {{dtype == DType::f32 ? filled(proto.shape, proto.floats, 2) : filled(proto.shape, proto.doubles, 2),
           proto.shape}};
}

Tensor decode_packed_strings(const Ints& shape, std::string_view bytes, size_t gap, std::shared_ptr<const void> owner) {
  const auto cut = [] { return damaged("a tensor ends before its strings do"); };
  if (element_count(shape) > std::ssize(bytes)) throw cut();
  Tensor tensor(DType::string, shape);
  std::vector<size_t> lengths(tensor.size());
  const char* next = bytes.data();
  try {
    for (size_t& length : lengths) length = protozero::decode_varint(&next, bytes.data() + bytes.size());
  } catch (const protozero::exception&) {
    throw cut();
  }
  bytes.remove_prefix(next - bytes.data());
  const auto take = [&](size_t length) {
    if (length > bytes.size()) throw cut();
    return std::exchange(bytes, bytes.substr(length)).substr(0, length);
  };
  take(gap);
  std::ranges::transform(lengths, tensor.data<std::string_view>(), take);
  tensor.retain(std::move(owner));
  return tensor;
}

StoredConstant decode_tensor(std::string_view message, std::shared_ptr<const void> owner) {
  const TensorProto proto = decode_proto(message);
  return {elements_of(proto, std::move(owner)), proto.shape};
}

}  // namespace ingot::tf
