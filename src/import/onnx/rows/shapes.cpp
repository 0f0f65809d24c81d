// Constants, and the ops that read or change a shape.
#include <algorithm>

#include "import/onnx/rows/run_time_sizes.hpp"
#include "import/onnx/table.hpp"
#include "import/onnx/tensors.hpp"

namespace ingot::onnx {
namespace {

Values constant(Builder& /*b*/, OnnxNode& n) {
  for (const Name name : {"value", "value_float", "value_floats", "value_int", "value_ints", "value_string",
                          "value_strings", "sparse_value"}) {
    if (const Value value = n.constant_attr(name)) return {value};
  }
  OnnxNode::refuse("a constant with no value");
}

Values constant_of_shape(Builder& b, OnnxNode& n) {
  const Value fill = n.constant_attr("value");
  return {b.broadcast_to(fill ? b.reshape(fill, {}) : b.scalar(0, DType::f32), counts_of(b, n.input(0)))};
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

/// Any size that is read from the data may be the 0 that copies a size, or the -1 that takes what is left.
void resolve_run_time_sizes(Builder& b, Value x, Shape& sizes, bool zero_copies) {
  const auto number = [&](const Dim& size) { return size_expr(b, size, DType::i64); };
  const auto is_open = [](const Dim& size) { return depends_on_data(size) && !provably_non_negative(size); };
  std::vector<Expr> asked;
  Expr fixed = number(1);
  for (size_t axis = 0; axis < sizes.size(); ++axis) {
    Expr size = number(sizes[axis]);
    if (is_open(sizes[axis]) && zero_copies && axis < x.rank()) size = where(size == 0, number(x.shape()[axis]), size);
    fixed = fixed * abs(asked.emplace_back(size));
  }
  for (size_t axis = 0; axis < sizes.size(); ++axis) {
    if (!is_open(sizes[axis])) continue;
    const Expr left = number(element_count(x.shape())) / max(fixed, 1);
    sizes[axis] = b.count_of(where(asked[axis] == -1, left, asked[axis]));
  }
}

Values reshape(Builder& b, OnnxNode& n) {
  const Value x = n.input(0);
  Shape sizes = b.sizes_of(n.input(1));
  const bool zero_copies = !n.flag("allowzero");
  for (size_t axis = 0; axis < sizes.size(); ++axis) {
    if (!zero_copies || sizes[axis] != 0) continue;
    require(axis < x.rank(), "the new shape copies axis {}, which {} lacks", axis, x.type());
    sizes[axis] = x.shape()[axis];
  }
  if (!contents_of(n.input(1))) resolve_run_time_sizes(b, x, sizes, zero_copies);
  return {b.reshape(x, sizes)};
}

Values flatten(Builder& b, OnnxNode& n) {
  const Value x = n.input(0);
  const std::span sizes(x.shape());
  int64_t axis = n.integer("axis", 1);
  if (axis != std::ssize(sizes)) axis = normalized_axis(axis, x.rank());
  return {b.reshape(x, {element_count(sizes.first(axis)), element_count(sizes.subspan(axis))})};
}

Values squeeze(Builder& b, OnnxNode& n) {
  const Value x = n.input(0);
  const Ints axes = n.axis_set(n.attr_or_input("axes", 1, Since{13}), x.rank());
  return {axes.empty() ? b.squeeze_all(x) : b.squeeze(x, axes)};
}

Values unsqueeze(Builder& b, OnnxNode& n) {
  const Value x = n.input(0);
  const Value given = n.attr_or_input("axes", 1, Since{13});
  if (!given || constant_of(given)) return {b.unsqueeze(x, ints_or_none(given, "the list of axes"))};
  return {b.unsqueeze(x, n.axis_set(given, x.rank() + element_count(given.shape()).constant().value_or(0)))};
}

/// Unlike NumPy's broadcast_to, a 1 in the shape keeps the input's size.
Values expand(Builder& b, OnnxNode& n) {
  Shape sizes = counts_of(b, n.input(1));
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
    {"Shape", shape},
    {"Size",
     [](Builder& b, OnnxNode& n) -> Values { return {b.size_value(element_count(n.input(0).shape()), DType::i64)}; }},
    {"Reshape", reshape},
    {"Flatten", flatten},
    {"Squeeze", squeeze},
    {"Unsqueeze", unsqueeze},
    {"Expand", expand},
});

}  // namespace

OnnxOps shape_ops() { return rows; }

}  // namespace ingot::onnx
