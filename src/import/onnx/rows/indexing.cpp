// Ops that pick or place elements by index.
#include <algorithm>

#include "import/onnx/table.hpp"
#include "ops/activations.hpp"
#include "ops/coordinates.hpp"

namespace ingot::onnx {
namespace {

Values gather(Builder& b, OnnxNode& n) {
  const Value x = n.input(0);
  const Value indices = n.input(1);
  const int64_t axis = normalized_axis(n.integer("axis", 0), x.rank());
  const Dim& size = x.shape()[axis];
  const Tensor* known = constant_of(indices);
  const bool is_forward = known && std::ranges::all_of(known->to_vector<int64_t>(), [](int64_t i) { return i >= 0; });
  const Value places = is_forward ? indices : b.wrap_negative(indices, size);
  // One known index is a slice, which is checked with the shapes and needs no lookup.
  if (const auto place = contents_of(places); place && places.rank() == 0) {
    return {b.squeeze(b.narrow(x, axis, place->front(), 1), {axis})};
  }
  return {b.gather(x, places, axis)};
}

Value gather_at(Builder& b, Value x, Values indices) {
  for (size_t axis = 0; axis < indices.size(); ++axis) indices[axis] = b.wrap_negative(indices[axis], x.shape()[axis]);
  return gather_at_coordinates(b, x, indices);
}

/// The index of each element of `shape` along `axis`, ready to broadcast.
Value own_index(Builder& b, const Shape& shape, int64_t axis) {
  return along_axis(b, b.iota(DType::i64, {shape[axis]}), axis, shape.size());
}

Values gather_elements(Builder& b, OnnxNode& n) {
  const Value x = n.input(0);
  const Value given = n.input(1);
  require(given.rank() == x.rank(), "the indices {} do not have the rank of {}", given.type(), x.type());
  const int64_t picked = normalized_axis(n.integer("axis", 0), x.rank());
  Values indices;
  for (const int64_t axis : first_integers(x.rank())) {
    indices.push_back(axis == picked ? given : own_index(b, given.shape(), axis));
  }
  return {gather_at(b, x, indices)};
}

/// The last axis of `tuples` holds an index for each axis of `x` after the first `batch_axes`.
Values unpack_tuples(Builder& b, Value x, Value tuples, int64_t batch_axes) {
  const int64_t length = tuples.rank() > 0 ? tuples.shape().back().value() : 0;
  require(batch_axes >= 0 && batch_axes < std::ssize(tuples.shape()) && length > 0 &&
              length <= std::ssize(x.shape()) - batch_axes,
          "the indices {} do not fit {}", tuples.type(), x.type());
  const Shape outer(tuples.shape().begin(), tuples.shape().end() - 1);
  Values indices;
  for (int64_t axis = 0; axis < batch_axes; ++axis) indices.push_back(own_index(b, outer, axis));
  for (int64_t i = 0; i < length; ++i) indices.push_back(b.reshape(b.narrow(tuples, -1, i, 1), outer));
  return indices;
}

Values gather_nd(Builder& b, OnnxNode& n) {
  const Value x = n.input(0);
  return {gather_at(b, x, unpack_tuples(b, x, n.input(1), n.integer("batch_dims", 0)))};
}

/// PyTorch writes assignment to a slice this way. With constant indices it is a gather from the data and the updates.
Values scatter_nd(Builder& b, OnnxNode& n) {
  n.choice<bool>("reduction", {{"none", true}});
  const Value x = n.input(0);
  const Values indices = unpack_tuples(b, x, n.input(1), 0);
  if (!constant_of(n.input(1)) || !is_static(x.shape())) {
    throw Error({.cause = "scattering to places that are not known until the model runs is not supported",
                 .fix = "export the model with fixed input shapes, or write the assignment as a concatenation"});
  }
  const auto first_whole_axis = x.shape().begin() + std::ssize(indices);
  const Ints indexed = evaluate(Shape(x.shape().begin(), first_whole_axis), {});
  const int64_t row_count = element_count(indexed);
  const auto as_rows = [&](Value rows, int64_t count) {
    Shape shape(first_whole_axis, x.shape().end());
    shape.insert(shape.begin(), count);
    return b.reshape(rows, shape);
  };
  Ints sources = first_integers(row_count);
  const Ints targets = required_ints(gather_at(b, b.constant(Tensor::of(indexed, sources)), indices), "the index");
  for (int64_t i = 0; i < std::ssize(targets); ++i) sources[targets[i]] = row_count + i;
  const Value candidates = b.concat({as_rows(x, row_count), as_rows(n.input(2), std::ssize(targets))}, 0);
  return {b.reshape(b.gather(candidates, b.constant(Tensor::of({row_count}, sources)), 0), x.shape())};
}

Values one_hot(Builder& b, OnnxNode& n) {
  const Shape depth = required_contents(b.cast(n.input(1), DType::i64), "the depth");
  require(depth.size() == 1, "the depth must be one number");
  const int64_t axis = n.integer("axis", -1);
  const Value hot = b.unsqueeze(b.wrap_negative(b.cast(n.input(0), DType::i64), depth.front()), {axis});
  const Value classes = along_axis(b, b.iota(DType::i64, depth), axis, hot.rank());
  const Values off_and_on = b.split(b.reshape(n.input(2), {2}), 0, {1, 1});
  return {b.select(b.equal(hot, classes), off_and_on[1], off_and_on[0])};
}

Values triangle(Builder& b, OnnxNode& n) {
  const Value x = n.input(0);
  require(x.rank() >= 2, "{} does not hold matrices", x.type());
  const Shape matrix(x.shape().end() - 2, x.shape().end());
  const Value diagonal = b.sub(own_index(b, matrix, 1), own_index(b, matrix, 0));
  const Value k = n.optional_input(1) ? b.reshape(n.input(1), {}) : b.scalar(0, DType::i64);
  return {b.select(n.flag("upper", true) ? b.less_equal(k, diagonal) : b.less_equal(diagonal, k), x, 0)};
}

constexpr auto rows = std::to_array<OnnxOp>({
    {"Gather", gather},
    {"GatherElements", gather_elements},
    {"GatherND", gather_nd},
    {"ScatterND", scatter_nd},
    {"OneHot", one_hot},
    {"Trilu", triangle},
});

}  // namespace

OnnxOps indexing_ops() { return rows; }

}  // namespace ingot::onnx
