// Slices, gathers, and masks made from indices.
#include <bitset>

#include "import/tf/table.hpp"
#include "ops/coordinates.hpp"

namespace ingot::tf {
namespace {

Values slice(Builder& b, TfNode& n) {
  Value x = n.input(0);
  const Shape starts = n.sizes(1, "the start of the slice");
  const Shape sizes = n.sizes(2, "the size of the slice");
  require(starts.size() == x.rank() && sizes.size() == x.rank(), "the slice does not fit {}", x.type());
  for (int64_t axis = 0; axis < std::ssize(starts); ++axis) {
    x = b.narrow(x, axis, starts[axis], sizes[axis] == -1 ? x.shape()[axis] - starts[axis] : sizes[axis]);
  }
  return {x};
}

/// x[...] in Python. Entry i of the inputs, and bit i of the masks, describe item i between the brackets.
Values strided_slice(Builder& b, TfNode& n) {
  using Mask = std::bitset<64>;
  const auto mask = [&](std::string_view key) { return Mask(n.integer(key, 0)); };
  const Mask open_start = mask("begin_mask");
  const Mask open_stop = mask("end_mask");
  const Mask ellipsis = mask("ellipsis_mask");
  const Mask new_axis = mask("new_axis_mask") & ~ellipsis;
  const Mask single = mask("shrink_axis_mask");
  const Shape starts = n.sizes(1, "the start of the slice");
  const Shape stops = n.sizes(2, "the end of the slice");
  const Ints steps = n.constant_ints(3, "the step of the slice");
  const size_t items = steps.size();
  require(starts.size() == items && stops.size() == items && items < Mask().size() && ellipsis.count() <= 1,
          "its starts, ends, steps and masks do not describe a slice");

  Value x = n.input(0);
  const size_t axes_named = (~(ellipsis | new_axis) << (Mask().size() - items)).count();
  require(axes_named <= x.rank(), "{} indices are too many for {}", axes_named, x.type());
  std::vector<AxisRange> ranges;
  Ints dropped;
  Ints added;
  int64_t axis = 0;
  for (size_t i = 0; i < items; ++i) {
    if (ellipsis[i]) {
      axis += static_cast<int64_t>(x.rank() - axes_named);
    } else if (new_axis[i]) {
      added.push_back(axis - std::ssize(dropped) + std::ssize(added));
    } else if (single[i]) {
      const Dim is_negative = min(max(-starts[i], 0), 1);
      x = b.narrow(x, axis, starts[i] + is_negative * x.shape()[axis], 1);
      dropped.push_back(axis++);
    } else {
      ranges.push_back({axis++, open_start[i] ? std::nullopt : std::optional(starts[i]),
                        open_stop[i] ? std::nullopt : std::optional(stops[i]), steps[i]});
    }
  }
  return {b.unsqueeze(b.squeeze(b.slice(x, ranges), dropped), added)};
}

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
  Values coordinates = b.split(indices, -1, Shape(indices.shape().back().value(), 1));
  for (Value& coordinate : coordinates) coordinate = b.squeeze(coordinate, {-1});
  return {gather_at_coordinates(b, n.input(0), coordinates)};
}

Values one_hot(Builder& b, TfNode& n) {
  const Shape depth = n.sizes(1, "the depth");
  require(depth.size() == 1, "the depth must be one number");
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

constexpr TfOp rows[] = {
    {"Gather", gather},
    {"GatherNd", gather_nd},
    {"GatherV2", gather},
    {"MatrixBandPart", band_part},
    {"OneHot", one_hot},
    {"ResourceGather", gather},
    {"ResourceGatherNd", gather_nd},
    {"Slice", slice},
    {"StridedSlice", strided_slice},
};

}  // namespace

std::span<const TfOp> indexing_ops() { return rows; }

}  // namespace ingot::tf
