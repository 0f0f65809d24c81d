// Ops that rearrange the entries of sparse tensors, and compute nothing from their values.
#include "import/tf/ops/sparse_tensor.hpp"

namespace ingot::tf {
namespace {

Values to_dense(Builder& b, TfNode& n) {
  Value indices = n.input(0);
  if (indices.rank() < 2) indices = b.reshape(indices, {element_count(indices.shape()), 1});
  const Sparse x = sparse_of(b, indices, {}, n.input(1));
  Values coordinates = columns_of(b, x.indices);
  require(!coordinates.empty(), "a sparse tensor needs at least one axis");
  if (n.flag("validate_indices", true)) {
    // An index that repeats or is out of order becomes one that the scatter rejects, so nothing waits for the check.
    coordinates[0] = b.select(is_in_order(b, x), coordinates[0], -1);
  }
  const Value background = b.broadcast_to(b.reshape(n.input(3), {}), b.sizes_of(n.input(1)));
  return {scatter(b, Combine::replace, background, coordinates, n.input(2))};
}

Values reshape(Builder& b, TfNode& n) {
  const Sparse x = sparse_of(b, n.input(0), {}, n.input(1));
  const Value wanted = n.input(2);
  require(wanted.rank() == 1 && wanted.shape()[0] != 0, "{} is not the shape of a sparse tensor", wanted.type());
  const auto product = [&](Value sizes) { return b.reduce(Fn::mul, sizes, {0}, false); };
  const Value rest = b.apply(Fn::floor_div, {product(x.shape), product(b.apply(Fn::abs, {wanted}))});
  Values sizes = entries_of(b, wanted);
  for (Value& size : sizes) {
    const Value is_open = b.equal(size, -1);
    if (scalar_of(is_open) != 0.0) size = b.select(is_open, rest, size);
  }
  const Value shape = b.stack(sizes, 0);
  require_all(b, b.min(b.equal(product(shape), product(x.shape)), b.less_equal(0, shape)),
              "the new shape of a sparse tensor must hold as many elements as the old one");
  if (contents_of(shape) && contents_of(shape) == contents_of(x.shape)) return {x.indices, shape};

  Values coordinates(sizes.size(), flat_places(b, x));
  for (size_t axis = sizes.size() - 1; axis > 0; --axis) {
    coordinates[axis - 1] = b.div(coordinates[axis], sizes[axis]);
    coordinates[axis] = b.apply(Fn::rem, {coordinates[axis], sizes[axis]});
  }
  return {b.stack(coordinates, 1), shape};
}

Values reorder(Builder& b, TfNode& n) {
  const Sparse y = reordered(b, sparse_input(b, n));
  return {y.indices, y.values};
}

/// Sorts the entries by row, and adds one in each row that has none. Returns their indices and values, which rows were
/// empty, and where each old entry went.
Values filled_rows(Builder& b, const Sparse& x, Value filler) {
  require(x.rank() > 0, "a sparse tensor needs at least one axis");
  const Dim row_count = b.sizes_of(x.shape).front();
  const Value rows = columns_of(b, x.indices).front();
  const Value is_empty =
      b.equal(scatter(b, Combine::max, zeros(b, DType::i32, {row_count}), {rows}, b.scalar(1, DType::i32)), 0);

  // Every row gets a new entry, and those that are not needed sort to the end.
  const Value new_rows = b.iota(DType::i64, {row_count});
  const Sparse candidates{b.concat({x.indices, b.pad(b.unsqueeze(new_rows, {1}), {0, 0}, {0, x.rank() - 1}, 0)}, 0),
                          b.pad(x.values, {0}, {row_count}, filler), x.shape};
  const Value order = argsort(b, b.cast(b.concat({rows, b.select(is_empty, new_rows, max_extent)}, 0), DType::i32));
  const Dim added = b.count_of(b.reduce(Fn::add, b.cast(is_empty, DType::i32), {0}, false));
  const Sparse y = entries_at(b, candidates, b.narrow(order, 0, 0, x.count() + added));
  const Value places = b.iota(DType::i64, order.shape());
  return {y.indices, y.values, is_empty,
          b.narrow(scatter(b, Combine::replace, places, {order}, places), 0, 0, x.count())};
}

Values fill_empty_ragged_rows(Builder& b, TfNode& n) {
  const Sparse x = sparse_of(b, b.unsqueeze(n.input(0), {1}), n.input(1), b.reshape(n.input(2), {1}));
  Values results = filled_rows(b, x, n.input(3));
  results[0] = b.squeeze(results[0], {1});
  return results;
}

Sparse sliced(Builder& b, const Sparse& x, Value start, Value size) {
  const Value moved = b.sub(x.indices, start);
  const Value is_inside = b.reduce(Fn::min, b.min(b.less_equal(0, moved), b.less(moved, size)), {1}, false);
  return entries_at(b, {moved, x.values, b.max(b.min(size, b.sub(x.shape, start)), 0)}, nonzero_places(b, is_inside));
}

Values slice(Builder& b, TfNode& n) {
  const Sparse x = sparse_input(b, n);
  return sliced(b, x, b.reshape(n.input(3), {x.rank()}), b.reshape(n.input(4), {x.rank()})).parts();
}

/// [rank]: true for `axis` alone.
Value axis_mask(Builder& b, const Sparse& x, int64_t axis) {
  return b.equal(b.iota(DType::i64, {x.rank()}), static_cast<double>(normalized_axis(axis, x.rank())));
}

Values split(Builder& b, TfNode& n) {
  constexpr int64_t max_parts = 1 << 16;
  const Sparse x = sparse_input(b, n, 1);
  const Value is_split = axis_mask(b, x, n.constant_int(0, "the axis"));
  const int64_t count = n.integer("num_split");
  require(count > 0 && count <= max_parts, "a sparse tensor cannot be split into {} parts", count);
  const Value parts = b.select(is_split, b.scalar(static_cast<double>(count), DType::i64), 1);
  require_all(b, b.less_equal(b.select(is_split, parts, 0), x.shape),
              "a sparse tensor cannot be split into more parts than its axis is long");
  // The first parts take one more each, until the remainder is used up.
  const auto start_of = [&](int64_t part) {
    const auto before = static_cast<double>(part);
    return b.add(b.mul(b.div(x.shape, parts), before), b.min(b.apply(Fn::rem, {x.shape, parts}), before));
  };
  Values results(3 * count);
  for (int64_t part = 0; part < count; ++part) {
    const Value start = start_of(part);
    const Values piece = sliced(b, x, b.select(is_split, start, 0), b.sub(start_of(part + 1), start)).parts();
    for (int64_t i = 0; i < 3; ++i) results[i * count + part] = piece[i];
  }
  return results;
}

Values concat(Builder& b, TfNode& n) {
  const size_t count = n.data().size() / 3;
  const auto part = [&](size_t i) { return sparse_of(b, n.input(i), n.input(count + i), n.input(2 * count + i)); };
  const Sparse first = part(0);
  const Value is_joined = axis_mask(b, first, n.integer("concat_dim"));
  Values indices = {first.indices};
  Values values = {first.values};
  Value shape = first.shape;
  for (size_t i = 1; i < count; ++i) {
    const Sparse next = part(i);
    require_all(b, b.max(is_joined, b.equal(next.shape, shape)),
                "sparse tensors can only be joined if their other axes have the same sizes");
    const Value offset = b.select(is_joined, shape, 0);
    indices.push_back(b.add(next.indices, offset));
    values.push_back(next.values);
    shape = b.add(next.shape, offset);
  }
  return reordered(b, {b.concat(indices, 0), b.concat(values, 0), shape}).parts();
}

constexpr TfOp rows[] = {
    {"RaggedFillEmptyRows", fill_empty_ragged_rows,
     "output_value_rowids output_values empty_row_indicator reverse_index_map"},
    {"SparseConcat", concat, "output_indices output_values output_shape"},
    {"SparseFillEmptyRows", [](Builder& b, TfNode& n) { return filled_rows(b, sparse_input(b, n), n.input(3)); },
     "output_indices output_values empty_row_indicator reverse_index_map"},
    {"SparseReorder", reorder, "output_indices output_values"},
    {"SparseReshape", reshape, "output_indices output_shape"},
    {"SparseSlice", slice, "output_indices output_values output_shape"},
    {"SparseSplit", split, "output_indices:num_split output_values:num_split output_shape"},
    {"SparseToDense", to_dense},
};

}  // namespace

std::span<const TfOp> sparse_movement_ops() { return rows; }

}  // namespace ingot::tf
