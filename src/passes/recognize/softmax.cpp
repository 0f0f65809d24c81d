#include "ops/reduction.hpp"
#include "passes/recognize/patterns.hpp"
#include "passes/recognize/rules.hpp"

namespace ingot {
namespace {

/// The axis, if `folded` reduces just one of `x` with `fn`.
std::optional<int64_t> folded_axis(Value folded, Fn fn, Value x) {
  const auto* reduce = folded.made_by<Reduce>();
  const bool fits = reduce && reduce->fn == fn && reduce->axes.size() == 1 && folded.operand(0) == x;
  return fits ? std::optional(reduce->axes.front()) : std::nullopt;
}

bool subtracts_largest(Value x, int64_t axis) {
  return applies(x, Fn::sub) && folded_axis(x.operand(1), Fn::max, x.operand(0)) == axis;
}

}  // namespace

std::optional<Value> recognize_softmax(Builder& b, const Match& m) {
  Value shifted;
  std::optional<int64_t> axis;
  if (applies(m.op, Fn::sub) && applies(m.inputs[1], Fn::log) && m.inputs[1].operand(0).made_by<Reduce>()) {
    const Value total = m.inputs[1].operand(0);
    const Value weights = total.operand(0);
    shifted = m.inputs[0];
    if (applies(weights, Fn::exp) && weights.operand(0) == shifted) axis = folded_axis(total, Fn::add, weights);
    return axis && subtracts_largest(shifted, *axis) ? std::optional(b.log_softmax(shifted.operand(0), *axis))
                                                     : std::nullopt;
  }
  if (const auto* softmax = m.op.as<Softmax>()) {
    shifted = m.inputs[0];
    axis = softmax->axis;
  } else if (applies(m.op, Fn::div) && applies(m.inputs[0], Fn::exp)) {
    shifted = m.inputs[0].operand(0);
    axis = folded_axis(m.inputs[1], Fn::add, m.inputs[0]);
  }
  return axis && subtracts_largest(shifted, *axis) ? std::optional(b.softmax(shifted.operand(0), *axis)) : std::nullopt;
}

}  // namespace ingot
