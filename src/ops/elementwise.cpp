#include "ops/elementwise.hpp"

#include "ir/scalar_arrays.hpp"
#include "ops/movement.hpp"
#include "ops/rules.hpp"

namespace ingot {

ArrayFunction reference_function(Fn fn, DType dtype) {
  return choose_array_function(fn, dtype, []<Fn f, class T>() -> ArrayFunction { return &apply_to_arrays<f, T>; });
}

Type Map::infer(const Inference& in) const {
  const FnInfo info = info_of(fn);
  require(in.inputs.size() == info.arity, "{} takes {} operands, not {}", name_of(fn), info.arity, in.inputs.size());
  const Type& last = in.inputs.back();
  require(contains(info.domain, last.dtype), "{} is not defined on {}", name_of(fn), last.dtype);
  Type result{info.is_predicate ? DType::boolean : last.dtype, Shape(last.rank(), 1)};
  for (size_t i = 0; i < info.arity; ++i) {
    if (fn == Fn::select && i == 0) {
      require(in[i].dtype == DType::boolean, "the condition is {} but must be bool", in[i].dtype);
    } else {
      require_same_dtype(in[i], last);
    }
    require_same_rank(in[i], last);
    for (size_t axis = 0; axis < last.rank(); ++axis) {
      result.shape[axis] = joint_size(result.shape[axis], in[i].shape[axis], in.checks);
    }
  }
  return result;
}

Tensor Map::evaluate(const Evaluation& in) const {
  const DType dtype = in.results.front().dtype;
  Tensor result(arithmetic_dtype(dtype), in.result_shape());
  Tensors operands;
  std::vector<const void*> addresses;
  for (const Tensor& input : in.inputs) {
    operands.push_back(expanded(input.cast(arithmetic_dtype(input.dtype())), result.shape()));
    addresses.push_back(operands.back().data());
  }
  reference_function(fn, operands.back().dtype())(result.size(), addresses.data(), result.data());
  return result.cast(dtype);
}

}  // namespace ingot
