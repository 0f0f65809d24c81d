#pragma once

#include "ir/graph.hpp"
#include "ir/scalar.hpp"

namespace ingot {

/// Folds `axes` with add, mul, min or max. They stay in the result, with size 1.
struct Reduce {
  static constexpr std::string_view name = "reduce";
  Fn fn = Fn::add;
  Ints axes;
  Fields fields() { return {{"fn", EnumField(&fn, fn_names)}, {"axes", &axes}}; }
  Type infer(const Inference& in) const;
  Tensor evaluate(const Evaluation& in) const;
};

/// exp(x) / sum(exp(x)) along one axis.
struct Softmax {
  static constexpr std::string_view name = "softmax";
  int64_t axis = 0;
  Fields fields() { return {{"axis", &axis}}; }
  Type infer(const Inference& in) const;
  Tensor evaluate(const Evaluation& in) const;
};

/// (x - mean) / sqrt(variance + epsilon) over `axes`, which ascend. Unless `centered`, the mean is taken to be 0.
/// A norm's scale and shift are elementwise ops after it.
struct Normalize {
  static constexpr std::string_view name = "normalize";
  Ints axes;
  double epsilon = 0;
  bool centered = true;
  Fields fields() { return {{"axes", &axes}, {"epsilon", &epsilon}, {"centered", &centered}}; }
  Type infer(const Inference& in) const;
  Tensor evaluate(const Evaluation& in) const;
};

/// The scalar that reducing nothing gives.
Tensor identity_of(Fn fn, DType dtype);

/// The widest type of the same kind, in which the reference sums.
constexpr DType widest_dtype(DType dtype) { return is_float(dtype) ? DType::f64 : dtype; }

/// result[to] = fn(result[to], x[from]), for tensors of one type.
void accumulate(ArrayFunction fn, Tensor& result, int64_t to, const Tensor& x, int64_t from, int64_t count = 1);

}  // namespace ingot
