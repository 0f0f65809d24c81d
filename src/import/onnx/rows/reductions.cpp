#include <limits>

#include "import/onnx/table.hpp"
#include "ops/elementwise.hpp"

namespace ingot::onnx {
namespace {

/// Reduces `axes`, which stay with size 1.
using Reducer = Value (*)(Builder& b, Value x, const Ints& axes);

template <Fn fn>
Value folded(Builder& b, Value x, const Ints& axes) {
  return b.reduce(fn, x, axes, true);
}

Value in_floats(Builder& b, Value x) {
  return b.cast(x, is_float(x.dtype()) ? arithmetic_dtype(x.dtype()) : DType::f64);
}

Value mean(Builder& b, Value x, const Ints& axes) { return b.mean(x, axes, true); }

Value sum_of_squares(Builder& b, Value x, const Ints& axes) { return folded<Fn::add>(b, b.mul(x, x), axes); }

Value l1_norm(Builder& b, Value x, const Ints& axes) { return folded<Fn::add>(b, b.apply(Fn::abs, {x}), axes); }

Value l2_norm(Builder& b, Value x, const Ints& axes) {
  return b.apply(Fn::sqrt, {sum_of_squares(b, in_floats(b, x), axes)});
}

Value log_sum(Builder& b, Value x, const Ints& axes) {
  return b.apply(Fn::log, {folded<Fn::add>(b, in_floats(b, x), axes)});
}

Value log_sum_exp(Builder& b, Value x, const Ints& axes) {
  x = in_floats(b, x);
  const Value peak = folded<Fn::max>(b, x, axes);
  // Subtracting an infinite peak would give NaN.
  const Value shift = b.select(b.less(b.apply(Fn::abs, {peak}), std::numeric_limits<double>::infinity()), peak, 0);
  return b.add(log_sum(b, b.apply(Fn::exp, {b.sub(x, shift)}), axes), shift);
}

template <Reducer reducer, int64_t axes_became_input = 18>
Values reduction(Builder& b, OnnxNode& n) {
  const Value x = n.input(0);
  Ints axes = n.axis_set(n.attr_or_input("axes", 1, Since{axes_became_input}), x.rank());
  if (!n.flag("noop_with_empty_axes")) axes = axes_or_all(axes, x);
  const Value result = b.cast(reducer(b, x, axes), x.dtype());
  return {n.flag("keepdims", true) ? result : b.squeeze(result, axes)};
}

template <Fn fn>
Values arg_reduction(Builder& b, OnnxNode& n) {
  return {b.arg_reduce(fn, n.input(0), n.integer("axis", 0), n.flag("keepdims", true), n.flag("select_last_index"))};
}

constexpr auto rows = std::to_array<OnnxOp>({
    {"ReduceSum", reduction<folded<Fn::add>, 13>},
    {"ReduceProd", reduction<folded<Fn::mul>>},
    {"ReduceMin", reduction<folded<Fn::min>>},
    {"ReduceMax", reduction<folded<Fn::max>>},
    {"ReduceMean", reduction<mean>},
    {"ReduceSumSquare", reduction<sum_of_squares>},
    {"ReduceL1", reduction<l1_norm>},
    {"ReduceL2", reduction<l2_norm>},
    {"ReduceLogSum", reduction<log_sum>},
    {"ReduceLogSumExp", reduction<log_sum_exp>},
    {"ArgMin", arg_reduction<Fn::min>},
    {"ArgMax", arg_reduction<Fn::max>},
});

}  // namespace

OnnxOps reduction_ops() { return rows; }

}  // namespace ingot::onnx
