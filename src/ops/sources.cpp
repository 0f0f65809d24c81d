#include "ops/sources.hpp"

#include "ops/rules.hpp"

namespace ingot {

Type Symbolic::infer(const Inference& /*in*/) const {
  require(element_count(shape) == std::ssize(elements), "{} elements do not fill the shape {}", elements.size(), shape);
  return {dtype, to_shape(shape)};
}

Tensor Symbolic::evaluate(const Evaluation& in) const {
  return Tensor::of(shape, ingot::evaluate(elements, in.bindings)).cast(dtype);
}

Type Iota::infer(const Inference& /*in*/) const {
  Type result{dtype, shape};
  require_axis(axis, result);
  return result;
}

Tensor Iota::evaluate(const Evaluation& in) const {
  Tensor result(DType::i64, in.result_shape());
  auto* next = result.data<int64_t>();
  for_each_index(result.shape(), [&](const Ints& index) { *next++ = index[axis]; });
  return result.cast(dtype);
}

}  // namespace ingot
