#include "tensors.hpp"

#include <map>

#include "ingot/error.hpp"

namespace ingot::tf_op {
namespace {

DType dtype_of(int code) {
  static const std::map<int, DType> types = {
      {1, DType::f32},  {2, DType::f64},    {3, DType::i32},  {4, DType::u8},       {5, DType::i16},
      {6, DType::i8},   {7, DType::string}, {9, DType::i64},  {10, DType::boolean}, {14, DType::bf16},
      {17, DType::u16}, {19, DType::f16},   {22, DType::u32}, {23, DType::u64},     {25, DType::f8e4m3}};
  if (const auto found = types.find(code); found != types.end()) return found->second;
  throw Error({.cause = "engines have no elements of TensorFlow's type number " + std::to_string(code),
               .fix = "pass numbers, booleans or strings"});
}

std::shared_ptr<Tensor> owned(Tensor* tensor) { return {tensor, tf().DeleteTensor}; }

}  // namespace

Array input_of(Call* call, int index) {
  const OwnedStatus status;
  Tensor* given = nullptr;
  tf().GetInput(call, index, &given, status.get());
  status.check();
  const auto tensor = owned(given);
  Sizes shape;
  for (int axis = 0; axis < tf().NumDims(given); ++axis) shape.push_back(tf().Dim(given, axis));
  const DType dtype = dtype_of(tf().TensorType(given));
  if (dtype != DType::string) return {dtype, shape, tf().TensorData(given), Device::cpu(), tensor};

  std::vector<std::string> strings;
  for (const String& text :
       std::span(static_cast<const String*>(tf().TensorData(given)), tf().TensorElementCount(given)))
    strings.emplace_back(tf().StringGetDataPointer(&text), tf().StringGetSize(&text));
  return Array::of_strings(shape, std::move(strings));
}

void set_output(Call* call, int index, const Array& result) {
  const OwnedStatus status;
  const int code = tf().ExpectedOutputDataType(call, index);
  const Array array = result.as(dtype_of(code));
  const auto rank = static_cast<int>(array.shape().size());
  if (array.dtype() == DType::string || array.size() == 0) {
    const auto tensor = owned(tf().AllocateOutput(call, index, code, array.shape().data(), rank,
                                                  array.size() * sizeof(String), status.get()));
    status.check();
    auto* targets = static_cast<String*>(tf().TensorData(tensor.get()));
    for (size_t i = 0; i < array.size(); ++i)
      tf().StringCopy(&targets[i], array.strings()[i].data(), array.strings()[i].size());
    return;
  }
  const auto release = [](void*, size_t, void* kept) { delete static_cast<Array*>(kept); };
  const auto tensor =
      owned(tf().NewTensor(code, array.shape().data(), rank, array.data(), array.bytes(), release, new Array(array)));
  tf().SetOutput(call, index, tensor.get(), status.get());
  status.check();
}

}  // namespace ingot::tf_op
