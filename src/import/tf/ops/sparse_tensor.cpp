#include "import/tf/ops/sparse_tensor.hpp"

#include "ops/effects.hpp"

namespace ingot::tf {

Sparse sparse_of(Builder& b, Value indices, Value values, Value shape) {
  require(indices.rank() == 2 && shape.rank() == 1 && is_integer(indices.dtype()) && is_integer(shape.dtype()),
          "the indices {} and the shape {} are not those of a sparse tensor", indices.type(), shape.type());
  const Dim count = indices.shape()[0];
  const Dim rank = shape.shape()[0].is_constant() ? shape.shape()[0] : indices.shape()[1];
  if (!rank.is_constant()) refuse("sparse tensors of unknown rank");
  require(rank.value() <= int64_t{max_rank}, "a sparse tensor has {} axes, but may have at most {}", rank, max_rank);
  b.checks.equal(indices.shape()[1], shape.shape()[0], "indices of {} coordinates do not fit a shape of {} axes");
  if (values) {
    require(values.rank() == 1, "the values of a sparse tensor must be a vector, not {}", values.type());
    b.checks.equal(count, values.shape()[0], "a sparse tensor has {} indices but {} values");
    values = b.reshape(values, {count});
  }
  return {b.cast(b.reshape(indices, {count, rank}), DType::i64), values, b.cast(b.reshape(shape, {rank}), DType::i64)};
}

Sparse sparse_input(Builder& b, TfNode& n, size_t first) {
  return sparse_of(b, n.input(first), n.input(first + 1), n.input(first + 2));
}

Values columns_of(Builder& b, Value indices) {
  Values parts = b.split(indices, 1, Shape(indices.shape()[1].value(), 1));
  for (Value& part : parts) part = b.squeeze(part, {-1});
  return parts;
}

Value flat_places(Builder& b, const Sparse& x, const Ints& axes) {
  const Values coordinates = columns_of(b, x.indices);
  const Values sizes = entries_of(b, x.shape);
  Value places;
  for (const int64_t axis : axes) {
    places = places ? b.add(b.mul(places, sizes[axis]), coordinates[axis]) : coordinates[axis];
  }
  return places ? places : zeros(b, DType::i64, {x.count()});
}

Value flat_places(Builder& b, const Sparse& x) { return flat_places(b, x, first_integers(x.rank())); }

Value is_in_order(Builder& b, const Sparse& x) {
  const Value places = flat_places(b, x);
  return b.less(previous(b, places, -1), places);
}

Values every_coordinate(Builder& b, const Shape& shape) {
  Values coordinates;
  for (int64_t axis = 0; axis < std::ssize(shape); ++axis) {
    coordinates.push_back(b.reshape(b.iota(DType::i64, shape, axis), {element_count(shape)}));
  }
  return coordinates;
}

Sparse joined(Builder& b, const Sparse& left, const Sparse& right) {
  return {b.concat({left.indices, right.indices}, 0), b.concat({left.values, right.values}, 0), left.shape};
}

Sparse entries_at(Builder& b, const Sparse& x, Value places) {
  return {b.gather(x.indices, places, 0), b.gather(x.values, places, 0), x.shape};
}

Sparse reordered(Builder& b, const Sparse& x) { return entries_at(b, x, argsort(b, flat_places(b, x))); }

Value previous(Builder& b, Value x, double edge) { return b.narrow(b.pad(x, {1}, {0}, edge), 0, 0, x.shape()[0]); }

Value following(Builder& b, Value x, double edge) { return b.narrow(b.pad(x, {0}, {1}, edge), 0, 1, x.shape()[0]); }

Value run_ids(Builder& b, const Sparse& x, const Ints& axes) {
  const Value places = flat_places(b, x, axes);
  const Value ends_run = b.not_equal(places, following(b, places, -1));
  return cumulative(b, Combine::add, b.cast(ends_run, DType::i32), 0, {.exclusive = true});
}

Sparse combined(Builder& b, Combine combine, const Sparse& x, const Ints& axes) {
  const Sparse sorted = entries_at(b, x, argsort(b, flat_places(b, x, axes)));
  const Value ids = run_ids(b, sorted, axes);
  const Dim count = b.count_of(greatest_count(b, b.add(ids, 1)));
  const Value firsts = searchsorted(b, ids, b.iota(DType::i32, {count}), false);
  const Value kept = b.constant(Tensor::of({std::ssize(axes)}, axes));
  return {b.gather(b.gather(sorted.indices, firsts, 0), kept, 1), segment_reduce(b, combine, sorted.values, ids, count),
          b.gather(x.shape, kept, 0)};
}

Value rows_at(Builder& b, Value splits, Value places) {
  return b.sub(b.cast(searchsorted(b, b.cast(splits, DType::i64), places, true), DType::i64), 1);
}

Value places_in_runs(Builder& b, Value ids) {
  return b.sub(b.iota(DType::i64, ids.shape()), b.cast(searchsorted(b, ids, ids, false), DType::i64));
}

Value greatest_count(Builder& b, Value counts) { return b.max(b.reduce(Fn::max, counts, {0}, false), 0); }

void require_all(Builder& b, Value holds, std::string_view cause) {
  const Value all = b.reduce(Fn::min, holds, first_integers(holds.rank()), false);
  if (const auto known = contents_of(all)) {
    b.checks.non_negative(known->front() - 1, cause, {});
  } else {
    b.emit(Assert{std::string(cause)}, {all});
  }
}

}  // namespace ingot::tf
