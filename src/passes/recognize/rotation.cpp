#include "ops/activations.hpp"
#include "ops/movement.hpp"
#include "passes/recognize/patterns.hpp"
#include "passes/recognize/rules.hpp"

namespace ingot {
namespace {

/// One operand of the concat: a slice, perhaps negated, and perhaps with an axis of size 1 added for stacking.
struct Half {
  Value slice;
  double sign = 1;
};

Half half_of(Value x) {
  if (x.made_by<Reshape>()) return half_of(x.operand(0));
  if (!applies(x, Fn::neg)) return {x};
  const Half inner = half_of(x.operand(0));
  return {inner.slice, -inner.sign};
}

}  // namespace

std::optional<Value> recognize_rotation(Builder& b, const Match& m) {
  const auto* concat = m.op.as<Concat>();
  if (!concat || m.inputs.size() != 2 || !is_float(m.type.dtype)) return std::nullopt;
  const Half upper = half_of(m.inputs[0]);
  const Half lower = half_of(m.inputs[1]);
  if (!upper.slice.made_by<Slice>() || !lower.slice.made_by<Slice>() || upper.sign == lower.sign ||
      upper.slice.operand(0) != lower.slice.operand(0) || m.inputs[0].shape() != m.inputs[1].shape()) {
    return std::nullopt;
  }
  // The pairs lie half an axis apart, or else side by side.
  const bool is_stacked = m.type.rank() > lower.slice.rank();
  const int64_t axis = concat->axis - (is_stacked ? 1 : 0);
  Slice both = *lower.slice.made_by<Slice>();
  Shape paired = both.sizes;
  if (is_stacked) paired.insert(paired.begin() + std::min(concat->axis, std::ssize(paired)), 1);
  if (axis < 0 || paired != m.inputs[0].shape() || both.steps[axis] != (is_stacked ? 2 : 1)) return std::nullopt;
  Slice shifted = both;
  shifted.starts[axis] = both.starts[axis] + (is_stacked ? 1 : both.sizes[axis]);
  const Slice& other = *upper.slice.made_by<Slice>();
  if (other.starts != shifted.starts || other.steps != both.steps || other.sizes != both.sizes) return std::nullopt;

  paired = both.sizes;
  paired.insert(paired.begin() + concat->axis, 2);
  both.sizes[axis] = both.sizes[axis] * 2;
  both.steps[axis] = 1;
  const Value swapped = b.reverse(b.reshape(b.emit(both, {lower.slice.operand(0)}), paired), {concat->axis});
  const Value signs = b.constant(Tensor::of<double>({2}, {upper.sign, lower.sign}).cast(m.type.dtype));
  return b.reshape(b.mul(swapped, along_axis(b, signs, concat->axis, paired.size())), m.type.shape);
}

}  // namespace ingot
