// Ops that read shapes, change them, or make a tensor from one.
#include <algorithm>

#include "import/tf/ops/run_time_sizes.hpp"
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
  const auto blank = [&](size_t i) { return zeros(b, DType::u8, n.sizes(i, "the shape")); };
  return {b.shape_of(b.add(blank(0), blank(1)), n.input(0).dtype())};
}

/// The size that a -1 stands for, when the other sizes are `others`.
Dim open_size(Shape from, Shape others) {
  // Beside a size of 0, TensorFlow leaves out the zeros on both sides.
  if (std::erase(others, Dim(0)) > 0) std::erase(from, Dim(0));
  return element_count(from) / element_count(others);
}

Values reshape(Builder& b, TfNode& n) {
  constexpr int most_expanded_sizes = 4;
  const Value x = n.input(0);
  const Shape given = n.sizes(1, "the new shape");
  const auto open_count = std::ranges::count(given, Dim(-1));
  require(open_count <= 1, "only one size of a new shape may be -1");
  Shape shape = given;
  for (size_t axis = 0; axis < given.size(); ++axis) {
    const Dim& size = given[axis];
    if (size != -1 && (open_count > 0 || !depends_on_data(size) || provably_non_negative(size))) continue;
    Shape others = given;
    others[axis] = 1;
    // A size from the data is a difference, and each doubles the terms of their product.
    if (std::ranges::count_if(others, depends_on_data) > most_expanded_sizes) {
      for (Dim& other : others) other = max(other, 0);
    }
    const Dim rest = open_size(x.shape(), others);
    shape[axis] = size_or_rest(size, rest);
    // Nothing else would fit, and this keeps the size related to those of `x`.
    if (size != -1 && provably_non_negative(element_count(others) - 1)) {
      b.checks.equal(std::exchange(shape[axis], rest), rest, "the new shape has the size {} where only {} fits");
    } else if (size != -1) {
      // As a count it gets a short name, or the product of all such sizes would have millions of terms.
      b.checks.non_negative(shape[axis], "the new shape has the size {}", {shape[axis]});
      shape[axis] = b.count_of(b.size_value(shape[axis], DType::i64));
    }
  }
  return {b.reshape(x, shape)};
}

Values evenly_spaced(Builder& b, TfNode& n) {
  const Dim count = b.count_of(n.input(2));
  const DType dtype = n.input(0).dtype();
  const Value steps = b.size_value(max(count - 1, 1), dtype);
  const Value place = b.iota(dtype, {count});
  const Value inner = b.add(n.input(0), b.mul(place, b.div(b.sub(n.input(1), n.input(0)), steps)));
  return {b.select(b.equal(place, steps), n.input(1), inner)};
}

Values empty(Builder& b, TfNode& n) {
  n.waive({"init"});
  return {zeros(b, n.dtype("dtype"), n.sizes(0, "the shape"))};
}

constexpr TfOp rows[] = {
    {"BroadcastArgs", broadcast_shapes},
    {"BroadcastTo",
     [](Builder& b, TfNode& n) -> Values { return {b.broadcast_to(n.input(0), n.sizes(1, "the shape"))}; }},
    {"Empty", empty},
    {"EnsureShape", ensure_shape},
    {"ExpandDims",
     [](Builder& b, TfNode& n) -> Values { return {b.unsqueeze(n.input(0), {n.constant_int(1, "the axis")})}; }},
    {"Fill", [](Builder& b, TfNode& n) -> Values { return {b.broadcast_to(n.input(1), n.sizes(0, "the shape"))}; }},
    {"LinSpace", evenly_spaced},
    {"OnesLike",
     [](Builder& b, TfNode& n) -> Values {
       return {b.broadcast_to(b.scalar(1, n.input(0).dtype()), n.input(0).shape())};
     }},
    {"Range", [](Builder& b, TfNode& n) -> Values { return {b.range(n.input(0), n.input(1), n.input(2))}; }},
    {"Rank",
     [](Builder& b, TfNode& n) -> Values { return {b.size_value(std::ssize(n.input(0).shape()), DType::i32)}; }},
    {"Reshape", reshape},
    {"Shape", shapes},
    {"ShapeN", shapes},
    {"Size", size},
    {"Squeeze", squeeze},
    {"VariableShape", shapes},
    {"ZerosLike", [](Builder& b, TfNode& n) -> Values { return {zeros(b, n.input(0).dtype(), n.input(0).shape())}; }},
};

}  // namespace

std::span<const TfOp> shape_ops() { return rows; }

}  // namespace ingot::tf
