// Ops that pick or place elements by index.
#include <algorithm>

#include "import/onnx/table.hpp"
#include "ops/activations.hpp"
#include "ops/coordinates.hpp"
#include "ops/elementwise.hpp"
#include "ops/movement.hpp"
#include "ops/ordering.hpp"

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

Values wrapped(Builder& b, Value x, Values indices) {
  for (size_t axis = 0; axis < indices.size(); ++axis) indices[axis] = b.wrap_negative(indices[axis], x.shape()[axis]);
  return indices;
}

/// The index of each element of `shape` along `axis`, ready to broadcast.
Value own_index(Builder& b, const Shape& shape, int64_t axis) {
  return along_axis(b, b.iota(DType::i64, {shape[axis]}), axis, shape.size());
}

/// Indices that were expanded to the whole of the last axes of `x` pick rows, and lose those axes.
Value for_whole_rows(Builder& b, Value indices, Value x, size_t least_rank) {
  if (!indices.made_by<Broadcast>()) return indices;
  Shape distinct = indices.operand(0).shape();
  Shape shape = indices.shape();
  while (shape.size() > least_rank && distinct.back() == 1 && shape.back() == x.shape()[shape.size() - 1]) {
    distinct.pop_back();
    shape.pop_back();
  }
  return b.broadcast_to(b.reshape(indices.operand(0), distinct), shape);
}

/// Input 1 holds the coordinate along one axis. Along the others, each element keeps its own.
Values element_coordinates(Builder& b, OnnxNode& n) {
  const Value x = n.input(0);
  require(n.input(1).rank() == x.rank(), "the indices {} do not have the rank of {}", n.input(1).type(), x.type());
  const int64_t picked = normalized_axis(n.integer("axis", 0), x.rank());
  const Value given = for_whole_rows(b, n.input(1), x, picked + 1);
  Values indices;
  for (const int64_t axis : first_integers(given.rank())) {
    indices.push_back(axis == picked ? given : own_index(b, given.shape(), axis));
  }
  return wrapped(b, x, indices);
}

/// The last axis of input 1 holds a coordinate for each axis of input 0 after the first `batch_axes`.
Values tuple_coordinates(Builder& b, OnnxNode& n, int64_t batch_axes) {
  const Value x = n.input(0);
  const Value tuples = n.input(1);
  Values indices = coordinates_in(b, tuples);
  require(batch_axes >= 0 && batch_axes < std::ssize(tuples.shape()) && !indices.empty() &&
              std::ssize(indices) <= std::ssize(x.shape()) - batch_axes,
          "the indices {} do not fit {}", tuples.type(), x.type());
  const Shape outer = indices.front().shape();
  for (int64_t axis = batch_axes; axis-- > 0;) indices.insert(indices.begin(), own_index(b, outer, axis));
  return wrapped(b, x, indices);
}

Values gather_elements(Builder& b, OnnxNode& n) {
  return {gather_at_coordinates(b, n.input(0), element_coordinates(b, n))};
}

Values gather_nd(Builder& b, OnnxNode& n) {
  return {gather_at_coordinates(b, n.input(0), tuple_coordinates(b, n, n.integer("batch_dims", 0)))};
}

/// The element that was there counts as one more update. Integers round down.
Value scatter_mean(Builder& b, Value x, const Values& coordinates, Value updates) {
  const DType dtype = x.dtype();
  require(is_float(dtype) || is_integer(dtype), "{} has no mean", dtype);
  const DType wide = is_float(dtype) || dtype == DType::u64 ? arithmetic_dtype(dtype) : DType::i64;
  const Value sums = scatter(b, Combine::add, b.cast(x, wide), coordinates, b.cast(updates, wide));
  Shape places = x.shape();
  std::fill(places.begin() + std::ssize(coordinates), places.end(), 1);
  const Value one = b.scalar(1, DType::i32);
  const Value counts = b.cast(scatter(b, Combine::add, b.broadcast_to(one, places), coordinates, one), wide);
  return b.cast(b.apply(is_float(dtype) ? Fn::div : Fn::floor_div, {sums, counts}), dtype);
}

Value scatter_at(Builder& b, OnnxNode& n, Value x, const Values& coordinates) {
  using enum Combine;
  const auto combine = n.choice<std::optional<Combine>>(
      "reduction", {{"none", replace}, {"add", add}, {"mul", mul}, {"min", min}, {"max", max}, {"mean", std::nullopt}});
  return combine ? scatter(b, *combine, x, coordinates, n.input(2)) : scatter_mean(b, x, coordinates, n.input(2));
}

Values scatter_elements(Builder& b, OnnxNode& n) { return {scatter_at(b, n, n.input(0), element_coordinates(b, n))}; }

Values scatter_nd(Builder& b, OnnxNode& n) {
  const Shape& tuples = n.input(1).shape();
  if (tuples.empty() || tuples.back() != 0) return {scatter_at(b, n, n.input(0), tuple_coordinates(b, n, 0))};
  // An empty tuple names the whole tensor.
  const Value zeros = b.broadcast_to(b.scalar(0, DType::i64), Shape(tuples.begin(), tuples.end() - 1));
  return {b.squeeze(scatter_at(b, n, b.unsqueeze(n.input(0), {0}), {zeros}), {0})};
}

Values one_hot(Builder& b, OnnxNode& n) {
  const Shape depth = {b.count_of(b.cast(n.input(1), DType::i64))};
  const int64_t axis = n.integer("axis", -1);
  const Value given = b.cast(n.input(0), DType::i64);
  const Value hot = b.unsqueeze(n.in_opset(Since{11}) ? b.wrap_negative(given, depth.front()) : given, {axis});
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

/// Writes a run of positions into each sample's cache.
Values tensor_scatter(Builder& b, OnnxNode& n) {
  const int64_t axis = normalized_axis(n.integer("axis", -2), n.input(0).rank());
  require(axis > 0, "the positions cannot lie along the batch axis");
  const Value cache = b.move_axis(n.input(0), axis, 1);
  const Value update = b.move_axis(n.input(1), axis, 1);
  Value places = b.iota(DType::i64, {update.shape()[1]});
  if (const Value first = n.optional_input(2)) places = b.add(along_axis(b, first, 0, 2), places);
  if (n.choice<bool>("mode", {{"linear", false}, {"circular", true}})) {
    places = b.apply(Fn::floor_mod, {places, b.size_value(cache.shape()[1], DType::i64)});
  }
  const Value samples = b.iota(DType::i64, {cache.shape()[0], 1});
  return {b.move_axis(scatter(b, Combine::replace, cache, {samples, places}, update), 1, axis)};
}

constexpr auto rows = std::to_array<OnnxOp>({
    {"Gather", gather},
    {"GatherElements", gather_elements},
    {"GatherND", gather_nd},
    {"Scatter", scatter_elements},
    {"ScatterElements", scatter_elements},
    {"ScatterND", scatter_nd},
    {"TensorScatter", tensor_scatter},
    {"OneHot", one_hot},
    {"Trilu", triangle},
    {"com.microsoft.GatherND", gather_nd},
    {"com.microsoft.Trilu", triangle},
});

}  // namespace

OnnxOps indexing_ops() { return rows; }

}  // namespace ingot::onnx
