// Arithmetic on the values of sparse tensors.
#include <algorithm>

#include "import/tf/ops/sparse_tensor.hpp"
#include "ops/coordinates.hpp"

namespace ingot::tf {
namespace {

void require_shape(Builder& b, const Sparse& x, Value shape) {
  require(shape.shape() == x.shape.shape(), "the operands have {} and {} axes", x.rank(), shape.shape()[0]);
  require_all(b, b.equal(x.shape, shape), "a sparse tensor must have the same shape as the other operand");
}

/// Applies `fn` at each index of either operand, taking 0 for the one that lacks it. With a `threshold`, a smaller
/// result is dropped if both had the index.
Sparse merged(Builder& b, TfNode& n, Fn fn, Value threshold = {}) {
  const Sparse left = sparse_input(b, n);
  const Sparse right = sparse_input(b, n, 3);
  require_shape(b, left, right.shape);
  const Sparse both = joined(b, left, right);
  const Value order = argsort(b, flat_places(b, both));
  const Sparse x = entries_at(b, both, order);

  // The sort is stable, so of two entries with one index the left operand's comes first.
  const Value places = flat_places(b, x);
  const Value is_left = b.less(order, b.size_value(left.count(), DType::i32));
  const Value is_paired =
      b.min(b.equal(places, following(b, places, -1)), b.not_equal(is_left, following(b, is_left, 0)));
  const Value partner = b.select(is_paired, following(b, x.values, 0), 0);
  const Value values = b.apply(fn, {x.values, partner});
  Value is_dropped = previous(b, is_paired, 0);
  if (threshold) is_dropped = b.max(is_dropped, b.min(is_paired, b.less(b.apply(Fn::abs, {values}), threshold)));
  return entries_at(b, {x.indices, values, x.shape}, nonzero_places(b, b.apply(Fn::logical_not, {is_dropped})));
}

Values add(Builder& b, TfNode& n) {
  n.waive({"Treal"});
  return merged(b, n, Fn::add, b.reshape(n.input(6), {})).parts();
}

template <Fn fn>
Values extreme(Builder& b, TfNode& n) {
  const Sparse y = merged(b, n, fn);
  return {y.indices, y.values};
}

Values add_to_dense(Builder& b, TfNode& n) {
  const Sparse x = sparse_input(b, n);
  const Value dense = n.input(3);
  require_shape(b, x, b.shape_of(dense, DType::i64));
  return {scatter(b, Combine::add, dense, columns_of(b, x.indices), x.values)};
}

/// The dense operand broadcasts to the sparse one, whose indices the result keeps.
template <Fn fn>
Values with_dense(Builder& b, TfNode& n) {
  const Sparse x = sparse_input(b, n);
  const Value dense = b.with_rank(n.input(3), x.rank());
  const Value sizes = b.shape_of(dense, DType::i64);
  const Value repeats = b.equal(sizes, 1);
  require_all(b, b.max(repeats, b.equal(sizes, x.shape)), "the dense operand must broadcast to the sparse one's shape");
  return {b.apply(fn, {x.values, gather_at_coordinates(b, dense, columns_of(b, b.select(repeats, 0, x.indices)))})};
}

Values matmul(Builder& b, TfNode& n) {
  const Sparse x = sparse_input(b, n);
  Value dense = n.input(3);
  require(x.rank() == 2 && dense.rank() == 2, "both operands must be matrices");
  if (n.flag("adjoint_b")) dense = b.transpose(dense, {1, 0});
  const size_t outer = n.flag("adjoint_a") ? 1 : 0;
  const Shape sizes = b.sizes_of(x.shape);
  b.checks.equal(sizes[1 - outer], dense.shape()[0], "a matrix of {} columns cannot multiply one of {} rows");
  const Values coordinates = columns_of(b, x.indices);
  const Value products = b.mul(b.gather(dense, coordinates[1 - outer], 0), b.unsqueeze(x.values, {1}));
  const Value sums = zeros(b, dense.dtype(), {sizes[outer], dense.shape()[1]});
  return {scatter(b, Combine::add, sums, {coordinates[outer]}, products)};
}

/// Both operands are dense. That they hold many zeros is only a hint.
Values matmul_of_dense(Builder& b, TfNode& n) {
  n.waive({"a_is_sparse", "b_is_sparse"});
  const auto operand = [&](size_t i, std::string_view key) {
    return b.transpose(b.cast(n.input(i), DType::f32), n.flag(key) ? Ints{1, 0} : Ints{0, 1});
  };
  return {b.matmul(operand(0, "transpose_a"), operand(1, "transpose_b"))};
}

struct Reduction {
  Sparse x;
  Ints reduced;
  Ints kept;
};

Reduction reduction_of(Builder& b, TfNode& n) {
  const Sparse x = sparse_input(b, n);
  const Ints reduced = normalized_axes(n.constant_ints(3, "the axes"), x.rank());
  Ints kept;
  std::ranges::set_difference(first_integers(x.rank()), reduced, std::back_inserter(kept));
  return {x, reduced, kept};
}

template <Combine combine>
Values reduce_to_dense(Builder& b, TfNode& n) {
  const auto [x, reduced, kept] = reduction_of(b, n);
  const Shape shape = permuted(b.sizes_of(x.shape), kept);
  const Values coordinates =
      kept.empty() ? Values{zeros(b, DType::i64, {x.count()})} : permuted(columns_of(b, x.indices), kept);
  // In a template, Clang 19 takes Shape{1} for Shape(1).
  Value y = zeros(b, x.values.dtype(), kept.empty() ? Shape(1, 1) : shape);
  // The zeros that are not stored take no part in a maximum, unless there is nothing else.
  if (combine == Combine::max) y = scatter(b, Combine::replace, y, coordinates, x.values);
  y = b.reshape(scatter(b, combine, y, coordinates, x.values), shape);
  return {n.flag("keep_dims") ? b.unsqueeze(y, reduced) : y};
}

template <Combine combine>
Values reduce_to_sparse(Builder& b, TfNode& n) {
  const auto [x, reduced, kept] = reduction_of(b, n);
  if (!n.flag("keep_dims")) return combined(b, combine, x, kept).parts();
  Ints mask(x.rank(), 0);
  for (const int64_t axis : kept) mask[axis] = 1;
  const Value is_kept = b.constant(Tensor::of({x.rank()}, mask).cast(DType::boolean));
  const Sparse collapsed{b.select(is_kept, x.indices, 0), x.values, b.select(is_kept, x.shape, 1)};
  return combined(b, combine, collapsed, first_integers(x.rank())).parts();
}

/// Along the last axis, over the stored entries. As in TensorFlow, the values come out in row-major order.
Values softmax(Builder& b, TfNode& n) {
  const Sparse x = reordered(b, sparse_input(b, n));
  require(x.rank() >= 2, "a sparse softmax needs at least 2 axes, not {}", x.rank());
  const Value rows = run_ids(b, x, first_integers(x.rank() - 1));
  const auto over_row = [&](Combine combine, Value values) {
    return b.gather(segment_reduce(b, combine, values, rows, x.count()), rows, 0);
  };
  const Value powers = b.apply(Fn::exp, {b.sub(x.values, over_row(Combine::max, x.values))});
  return {b.div(powers, over_row(Combine::add, powers))};
}

constexpr TfOp rows[] = {
    {"SparseAdd", add, "sum_indices sum_values sum_shape"},
    {"SparseDenseCwiseAdd", with_dense<Fn::add>},
    {"SparseDenseCwiseDiv", with_dense<Fn::div>},
    {"SparseDenseCwiseMul", with_dense<Fn::mul>},
    {"SparseMatMul", matmul_of_dense},
    {"SparseReduceMax", reduce_to_dense<Combine::max>},
    {"SparseReduceMaxSparse", reduce_to_sparse<Combine::max>, "output_indices output_values output_shape"},
    {"SparseReduceSum", reduce_to_dense<Combine::add>},
    {"SparseReduceSumSparse", reduce_to_sparse<Combine::add>, "output_indices output_values output_shape"},
    {"SparseSoftmax", softmax},
    {"SparseSparseMaximum", extreme<Fn::max>, "output_indices output_values"},
    {"SparseSparseMinimum", extreme<Fn::min>, "output_indices output_values"},
    {"SparseTensorDenseAdd", add_to_dense},
    {"SparseTensorDenseMatMul", matmul},
};

}  // namespace

std::span<const TfOp> sparse_math_ops() { return rows; }

}  // namespace ingot::tf
