// Gathers, and masks made from indices.
#include <ranges>

#include "import/tf/ops/run_time_sizes.hpp"
#include "import/tf/table.hpp"
#include "ops/coordinates.hpp"

namespace ingot::tf {
namespace {

/// The first `batch_dims` axes of `x` and `indices` go together.
Value gather_in_batches(Builder& b, Value x, Value indices, int64_t axis, int64_t batch_dims) {
  axis = normalized_axis(axis, x.rank());
  if (batch_dims == 0) return b.gather(x, indices, axis);
  require(batch_dims > 0 && batch_dims <= std::min(axis, std::ssize(indices.shape())),
          "{} batch axes do not fit {} and {}", batch_dims, x.type(), indices.type());
  Values coordinates;
  for (int64_t i = 0; i < batch_dims; ++i) {
    b.checks.equal(x.shape()[i], indices.shape()[i], "the values have a batch of {} but the indices one of {}");
    coordinates.push_back(b.iota(DType::i64, indices.shape(), i));
  }
  coordinates.push_back(indices);
  Value y = gather_at_coordinates(b, b.move_axis(x, axis, batch_dims), coordinates);
  // The axes that lay between the batch and `axis` go back in front of the indices' own.
  for (int64_t i = 0; i < axis - batch_dims; ++i) y = b.move_axis(y, std::ssize(indices.shape()) + i, batch_dims + i);
  return y;
}

Values gather(Builder& b, TfNode& n) {
  n.waive({"dtype", "validate_indices"});
  const Value indices = n.input(1);
  int64_t batch_dims = n.integer("batch_dims", 0);
  if (batch_dims < 0) batch_dims += std::ssize(indices.shape());
  const int64_t axis = n.data().size() > 2 ? n.constant_int(2, "the axis") : batch_dims;
  return {gather_in_batches(b, n.input(0), indices, axis, batch_dims)};
}

Values gather_nd(Builder& b, TfNode& n) {
  n.waive({"dtype"});
  n.choice("bad_indices_policy", {"", "DEFAULT", "ERROR"}, "");
  const Value indices = n.input(1);
  require(indices.rank() > 0 && indices.shape().back().value() <= std::ssize(n.input(0).shape()),
          "the indices {} do not fit {}", indices.type(), n.input(0).type());
  if (indices.shape().back() == 0) {
    const Value firsts = zeros(b, DType::i32, {indices.shape().begin(), indices.shape().end() - 1});
    return {b.gather(b.unsqueeze(n.input(0), {0}), firsts, 0)};
  }
  return {gather_at_coordinates(b, n.input(0), coordinates_in(b, indices))};
}

Values one_hot(Builder& b, TfNode& n) {
  const Shape depth = n.sizes(1, "the depth");
  require(depth.size() == 1, "the depth must be one number");
  b.checks.non_negative(depth.front(), "the depth is {}, but cannot be negative", depth);
  const int64_t axis = n.integer("axis", -1);
  const Value indices = b.unsqueeze(b.cast(n.input(0), DType::i64), {axis});
  Shape classes(indices.rank(), 1);
  classes[normalized_axis(axis, indices.rank())] = depth.front();
  return {b.select(b.equal(indices, b.iota(DType::i64, classes, axis)), n.input(2), n.input(3))};
}

Values band_part(Builder& b, TfNode& n) {
  const Value x = n.input(0);
  require(x.rank() >= 2, "{} is not a matrix", x.type());
  const Shape matrix(x.shape().end() - 2, x.shape().end());
  const Value row = b.iota(DType::i32, matrix, 0);
  const Value column = b.iota(DType::i32, matrix, 1);
  const auto within = [&](Value distance, size_t input) {
    const Value limit = b.cast(n.input(input), DType::i32);
    return b.max(b.less(limit, 0), b.less_equal(distance, limit));
  };
  return {b.select(b.min(within(b.sub(row, column), 1), within(b.sub(column, row), 2)), x, 0)};
}

Values unravel_index(Builder& b, TfNode& n) {
  Value rest = n.input(0);
  Values coordinates = entries_of(b, n.input(1));
  for (Value& entry : std::views::reverse(coordinates)) {
    const Value size = std::exchange(entry, b.apply(Fn::floor_mod, {rest, entry}));
    rest = b.apply(Fn::floor_div, {rest, size});
  }
  return {b.stack(coordinates, 0)};
}

constexpr TfOp rows[] = {
    {"Gather", gather},
    {"GatherNd", gather_nd},
    {"GatherV2", gather},
    {"MatrixBandPart", band_part},
    {"OneHot", one_hot},
    {"ResourceGather", gather},
    {"ResourceGatherNd", gather_nd},
    {"UnravelIndex", unravel_index},
};

}  // namespace

std::span<const TfOp> indexing_ops() { return rows; }

}  // namespace ingot::tf
