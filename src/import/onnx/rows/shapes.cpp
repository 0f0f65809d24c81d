// Constants, and the ops that read or change a shape.
#include <algorithm>

#include "import/onnx/table.hpp"
#include "import/onnx/tensors.hpp"

namespace ingot::onnx {
namespace {

Values constant(Builder& /*b*/, OnnxNode& n) {
  for (const Name name : {"value", "value_float", "value_floats", "value_int", "value_ints"}) {
    if (const Value value = n.constant_attr(name)) return {value};
  }
  OnnxNode::refuse("a constant that does not hold dense numbers");
}

Values constant_of_shape(Builder& b, OnnxNode& n) {
  const Value fill = n.constant_attr("value");
  return {
      b.broadcast_to(fill ? b.reshape(fill, {}) : b.scalar(0, DType::f32), required_contents(n.input(0), "the shape"))};
}

Values eye_like(Builder& b, OnnxNode& n) {
  const Value x = n.input(0);
  require(x.rank() == 2, "{} is not a matrix", x.type());
  const Value diagonal = b.sub(b.iota(DType::i64, x.shape(), 1), b.iota(DType::i64, x.shape(), 0));
  const Value is_one = b.equal(diagonal, b.size_value(n.integer("k", 0), DType::i64));
  return {b.cast(is_one, dtype_from_code(n.integer("dtype", code_of(x.dtype()))))};
}

Values range(Builder& b, OnnxNode& n) {
  const DType dtype = n.input(0).dtype();
  const DType wide = is_half(dtype) ? dtype_from_code(n.integer("stash_type", code_of(DType::f32))) : dtype;
  n.waive("stash_type");  // It applies only to the half types.
  const auto operand = [&](size_t index) { return b.cast(n.input(index), wide); };
  return {b.cast(b.range(operand(0), operand(1), operand(2)), dtype)};
}

Values shape(Builder& b, OnnxNode& n) {
  const AxisRange axes{.start = n.integer("start", 0), .stop = n.integer("end", max_extent)};
  return {b.slice(b.shape_of(n.input(0), DType::i64), {axes})};
}

Values reshape(Builder& b, OnnxNode& n) {
  const Value x = n.input(0);
  Shape sizes = required_contents(n.input(1), "the new shape");
  const bool zero_copies = !n.flag("allowzero");
  for (size_t axis = 0; axis < sizes.size(); ++axis) {
    if (!zero_copies || sizes[axis] != 0) continue;
    require(axis < x.rank(), "the new shape copies axis {}, which {} lacks", axis, x.type());
    sizes[axis] = x.shape()[axis];
  }
  return {b.reshape(x, sizes)};
}

Values flatten(Builder& b, OnnxNode& n) {
  const Value x = n.input(0);
  const std::span sizes(x.shape());
  int64_t axis = n.integer("axis", 1);
  if (axis != std::ssize(sizes)) axis = normalized_axis(axis, x.rank());
  return {b.reshape(x, {element_count(sizes.first(axis)), element_count(sizes.subspan(axis))})};
}

Ints axes_of(OnnxNode& n) { return ints_or_none(n.attr_or_input("axes", 1, Since{13}), "the list of axes"); }

Values squeeze(Builder& b, OnnxNode& n) {
  const Ints axes = axes_of(n);
  return {axes.empty() ? b.squeeze_all(n.input(0)) : b.squeeze(n.input(0), axes)};
}

/// Unlike NumPy's broadcast_to, a 1 in the shape keeps the input's size.
Values expand(Builder& b, OnnxNode& n) {
  Shape sizes = required_contents(n.input(1), "the new shape");
  const Value x = b.with_rank(n.input(0), std::max(n.input(0).rank(), sizes.size()));
  sizes.insert(sizes.begin(), x.rank() - sizes.size(), 1);
  std::ranges::transform(sizes, x.shape(), sizes.begin(), broadcast);
  return {b.broadcast_to(x, sizes)};
}

constexpr auto rows = std::to_array<OnnxOp>({
    {"Constant", constant},
    {"ConstantOfShape", constant_of_shape},
    {"EyeLike", eye_like},
    {"Range", range},
    {"Identity", [](Builder& /*b*/, OnnxNode& n) -> Values { return {n.input(0)}; }},
    {"Shape", shape},
    {"Size",
     [](Builder& b, OnnxNode& n) -> Values { return {b.size_value(element_count(n.input(0).shape()), DType::i64)}; }},
    {"Reshape", reshape},
    {"Flatten", flatten},
    {"Squeeze", squeeze},
    {"Unsqueeze", [](Builder& b, OnnxNode& n) -> Values { return {b.unsqueeze(n.input(0), axes_of(n))}; }},
    {"Expand", expand},
});

}  // namespace

OnnxOps shape_ops() { return rows; }

}  // namespace ingot::onnx
