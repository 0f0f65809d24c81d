// Ops that read shapes, change them, or make a tensor from one.
#include "import/tf/table.hpp"

namespace ingot::tf {
namespace {

Values shapes(Builder& b, TfNode& n) {
  Values results = n.inputs();
  for (Value& x : results) x = b.shape_of(x, n.dtype("out_type", DType::i32));
  return results;
}

Values size(Builder& b, TfNode& n) {
  return {b.size_value(element_count(n.input(0).shape()), n.dtype("out_type", DType::i32))};
}

Values ensure_shape(Builder& b, TfNode& n) {
  const Value x = n.input(0);
  const PartialShape expected = n.shape("shape");
  if (!expected) return {x};
  require(expected->size() == x.rank(), "{} does not have the shape {}", x.type(), *expected);
  Shape shape = x.shape();
  for (size_t axis = 0; axis < x.rank(); ++axis) {
    const int64_t known = (*expected)[axis];
    if (known >= 0)
      b.checks.equal(std::exchange(shape[axis], known), known, "an axis has size {} but must have size {}");
  }
  return {b.reshape(x, shape)};
}

Values squeeze(Builder& b, TfNode& n) {
  const Ints axes = n.integers("squeeze_dims");
  return {axes.empty() ? b.squeeze_all(n.input(0)) : b.squeeze(n.input(0), axes)};
}

Values broadcast_shapes(Builder& b, TfNode& n) {
  const auto zeros = [&](size_t i) { return b.broadcast_to(b.scalar(0, DType::u8), n.sizes(i, "the shape")); };
  return {b.shape_of(b.add(zeros(0), zeros(1)), n.input(0).dtype())};
}

template <int number>
Values filled_like(Builder& b, TfNode& n) {
  return {b.broadcast_to(b.scalar(number, n.input(0).dtype()), n.input(0).shape())};
}

constexpr TfOp rows[] = {
    {"BroadcastArgs", broadcast_shapes},
    {"BroadcastTo",
     [](Builder& b, TfNode& n) -> Values { return {b.broadcast_to(n.input(0), n.sizes(1, "the shape"))}; }},
    {"EnsureShape", ensure_shape},
    {"ExpandDims",
     [](Builder& b, TfNode& n) -> Values { return {b.unsqueeze(n.input(0), {n.constant_int(1, "the axis")})}; }},
    {"Fill", [](Builder& b, TfNode& n) -> Values { return {b.broadcast_to(n.input(1), n.sizes(0, "the shape"))}; }},
    {"OnesLike", filled_like<1>},
    {"Range", [](Builder& b, TfNode& n) -> Values { return {b.range(n.input(0), n.input(1), n.input(2))}; }},
    {"Rank",
     [](Builder& b, TfNode& n) -> Values { return {b.size_value(std::ssize(n.input(0).shape()), DType::i32)}; }},
    {"Reshape", [](Builder& b, TfNode& n) -> Values { return {b.reshape(n.input(0), n.sizes(1, "the new shape"))}; }},
    {"Shape", shapes},
    {"ShapeN", shapes},
    {"Size", size},
    {"Squeeze", squeeze},
    {"VariableShape", shapes},
    {"ZerosLike", filled_like<0>},
};

}  // namespace

std::span<const TfOp> shape_ops() { return rows; }

}  // namespace ingot::tf
