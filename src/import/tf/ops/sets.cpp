// tf.sets. The values along the last axis of a dense or sparse tensor form a set.
#include "import/tf/ops/sparse_tensor.hpp"
#include "ops/host/sorting.hpp"

namespace ingot::tf {
namespace {

Sparse dense_sets(Builder& b, TfNode& n, size_t input) {
  n.waive({"validate_indices"});
  const Value x = n.input(input);
  return {b.stack(every_coordinate(b, x.shape()), 1), b.reshape(x, {element_count(x.shape())}),
          b.shape_of(x, DType::i64)};
}

Sparse sparse_sets(Builder& b, TfNode& n, size_t first) {
  const Sparse x = sparse_input(b, n, first);
  if (n.flag("validate_indices", true)) {
    require_all(b, b.min(is_in_order(b, x), b.reduce(Fn::min, b.less(x.indices, x.shape), {1}, false)),
                "the indices of a sparse tensor must be in order, and within its shape");
  }
  return x;
}

/// The axes that tell the sets apart.
Ints outer_axes(const Sparse& x) {
  require(x.rank() >= 2, "sets need at least 2 axes, not {}", x.rank());
  return first_integers(x.rank() - 1);
}

/// The entries, stably sorted by set and then by value.
struct Members {
  Value order;
  Value sets;      ///< The flat place of each one's set.
  Value is_first;  ///< Among the copies of its value in that set.
};

Members members_of(Builder& b, const Sparse& x) {
  const Value keys = x.values.dtype() == DType::string ? b.emit(RankStrings{}, {x.values}) : x.values;
  const Value pairs = b.stack({flat_places(b, x, outer_axes(x)), b.cast(keys, DType::i64)}, 1);
  const Value order = argsort_rows(b, pairs);
  const Values sorted = columns_of(b, b.gather(pairs, order, 0));
  const auto changes = [&](Value column) { return b.not_equal(column, previous(b, column, -1)); };
  return {order, sorted[0], b.max(changes(sorted[0]), changes(sorted[1]))};
}

Values set_sizes(Builder& b, TfNode& n) {
  const Sparse x = sparse_sets(b, n, 0);
  const Members members = members_of(b, x);
  const Shape shape = permuted(b.sizes_of(x.shape), outer_axes(x));
  const Value ones = b.cast(members.is_first, DType::i32);
  return {b.reshape(segment_reduce(b, Combine::add, ones, members.sets, element_count(shape)), shape)};
}

Values combine_sets(Builder& b, TfNode& n, const Sparse& left, const Sparse& right) {
  const std::string_view operation = n.choice("set_operation", {"a-b", "b-a", "intersection", "union"});
  require(left.rank() == right.rank(), "the sets have {} and {} axes", left.rank(), right.rank());
  const auto outer = [&](Value x) { return b.narrow(x, -1, 0, std::ssize(outer_axes(left))); };
  require_all(b, b.equal(outer(left.shape), outer(right.shape)), "the sets must agree in all axes but the last");
  const Sparse both = joined(b, left, right);
  const Members members = members_of(b, both);

  const Value copies = cumulative(b, Combine::add, b.cast(members.is_first, DType::i32), 0);
  const Value last_copy = b.sub(searchsorted(b, copies, copies, true), 1);
  const Value left_count = b.size_value(left.count(), DType::i32);
  const Value in_left = b.less(members.order, left_count);
  const Value in_right = b.less_equal(left_count, b.gather(members.order, last_copy, 0));
  Value is_kept = members.is_first;
  if (operation == "a-b") is_kept = b.min(is_kept, b.apply(Fn::logical_not, {in_right}));
  if (operation == "b-a") is_kept = b.min(is_kept, b.apply(Fn::logical_not, {in_left}));
  if (operation == "intersection") is_kept = b.min(is_kept, b.min(in_left, in_right));

  const Value kept = nonzero_places(b, is_kept);
  const Sparse y = entries_at(b, both, b.gather(members.order, kept, 0));
  const Value places = places_in_runs(b, b.gather(members.sets, kept, 0));
  return {b.concat({outer(y.indices), b.unsqueeze(places, {1})}, 1), y.values,
          b.concat({outer(y.shape), b.unsqueeze(greatest_count(b, b.add(places, 1)), {0})}, 0)};
}

template <auto left, auto right, size_t right_input>
Values operation(Builder& b, TfNode& n) {
  const Sparse first = left(b, n, 0);
  return combine_sets(b, n, first, right(b, n, right_input));
}

constexpr std::string_view results = "result_indices result_values result_shape";

constexpr TfOp rows[] = {
    {"DenseToDenseSetOperation", operation<dense_sets, dense_sets, 1>, results},
    {"DenseToSparseSetOperation", operation<dense_sets, sparse_sets, 1>, results},
    {"SetSize", set_sizes},
    {"SparseToSparseSetOperation", operation<sparse_sets, sparse_sets, 3>, results},
};

}  // namespace

std::span<const TfOp> set_ops() { return rows; }

}  // namespace ingot::tf
