// Ops that place slices by index.
#include "import/tf/ops/run_time_sizes.hpp"
#include "import/tf/table.hpp"
#include "ops/coordinates.hpp"
#include "ops/ordering.hpp"

namespace ingot::tf {
namespace {

/// The same numbers, in a run that fails unless they all lie in [0, size).
Value checked_range(Builder& b, Value x, const Dim& size) { return b.gather(b.iota(x.dtype(), {size}), x, 0); }

Values scatter_into(Builder& b, TfNode& n, Combine combine, Value x, Value indices, Value updates) {
  n.choice("bad_indices_policy", {"", "DEFAULT", "ERROR"}, "");
  require(indices.rank() > 1, "the indices {} must have one row for each update", indices.type());
  // The ranks tell how many coordinates there are, even where the shape of the indices does not.
  Shape shape = indices.shape();
  const int64_t depth = std::ssize(x.shape()) + std::ssize(shape) - 1 - std::ssize(updates.shape());
  b.checks.equal(std::exchange(shape.back(), depth), depth, "an index has {} coordinates, but the updates call for {}");
  return {scatter(b, combine, x, coordinates_in(b, b.reshape(indices, shape)), updates)};
}

template <Combine combine>
Values tensor_scatter(Builder& b, TfNode& n) {
  return scatter_into(b, n, combine, n.input(0), n.input(1), n.input(2));
}

Values tensor_scatter_sub(Builder& b, TfNode& n) {
  return scatter_into(b, n, Combine::add, n.input(0), n.input(1), b.apply(Fn::neg, {n.input(2)}));
}

Values scatter_nd(Builder& b, TfNode& n) {
  const DType dtype = n.input(1).dtype();
  const Combine combine = dtype == DType::boolean ? Combine::max : Combine::add;
  return scatter_into(b, n, combine, zeros(b, dtype, n.sizes(2, "the shape")), n.input(0), n.input(1));
}

Values invert_permutation(Builder& b, TfNode& n) {
  const Value x = n.input(0);
  require(x.rank() == 1, "{} is not a vector", x.type());
  // A number that occurs twice leaves a -1 behind.
  const Value unset = b.broadcast_to(b.scalar(-1, x.dtype()), x.shape());
  return {checked_range(b, scatter(b, Combine::replace, unset, {x}, b.iota(x.dtype(), x.shape())), x.shape()[0])};
}

/// `data` with the leading axes, which are those of `indices`, merged into one.
Value slice_for_each(Builder& b, Value indices, Value data) {
  require(indices.rank() <= data.rank(), "the indices {} do not fit {}", indices.type(), data.type());
  for (size_t axis = 0; axis < indices.rank(); ++axis) {
    b.checks.equal(indices.shape()[axis], data.shape()[axis], "there are {} indices along an axis of size {}");
  }
  Shape shape(data.shape().begin() + std::ssize(indices.shape()), data.shape().end());
  shape.insert(shape.begin(), element_count(indices.shape()));
  return b.reshape(data, shape);
}

Values dynamic_partition(Builder& b, TfNode& n) {
  constexpr int64_t max_partitions = 1 << 16;
  const int64_t count = n.integer("num_partitions");
  require(count > 0 && count <= max_partitions, "the number of partitions cannot be {}", count);
  const Value slices = slice_for_each(b, n.input(1), n.input(0));
  const Value partitions = checked_range(b, n.input(1), count);
  Values parts;
  for (int64_t i = 0; i < count; ++i) {
    parts.push_back(b.gather(slices, nonzero_places(b, b.equal(partitions, static_cast<double>(i))), 0));
  }
  return parts;
}

Values dynamic_stitch(Builder& b, TfNode& n) {
  const size_t count = n.data().size() / 2;
  require(count > 0 && n.data().size() == 2 * count, "it needs as many tensors of indices as of data");
  Values index_parts;
  Values data_parts;
  for (size_t i = 0; i < count; ++i) {
    index_parts.push_back(slice_for_each(b, n.input(i), n.input(i)));
    data_parts.push_back(slice_for_each(b, n.input(i), n.input(count + i)));
  }
  const Value indices = b.concat(index_parts, 0);
  const Value data = b.concat(data_parts, 0);
  Shape shape = data.shape();
  shape[0] = size_to_hold(b, indices);
  return {scatter(b, Combine::replace, zeros(b, data.dtype(), shape), {indices}, data)};
}

constexpr TfOp rows[] = {
    {"DynamicPartition", dynamic_partition},
    {"DynamicStitch", dynamic_stitch},
    {"InvertPermutation", invert_permutation},
    {"ParallelDynamicStitch", dynamic_stitch},
    {"ScatterNd", scatter_nd},
    {"ScatterNdNonAliasingAdd", tensor_scatter<Combine::add>},
    {"TensorScatterAdd", tensor_scatter<Combine::add>},
    {"TensorScatterMax", tensor_scatter<Combine::max>},
    {"TensorScatterMin", tensor_scatter<Combine::min>},
    {"TensorScatterSub", tensor_scatter_sub},
    {"TensorScatterUpdate", tensor_scatter<Combine::replace>},
};

}  // namespace

std::span<const TfOp> scatter_ops() { return rows; }

}  // namespace ingot::tf
