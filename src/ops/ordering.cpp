#include "ops/ordering.hpp"

#include "ops/coordinates.hpp"

namespace ingot {
namespace {

Value flattened(Builder& b, Value x) { return b.reshape(x, {element_count(x.shape())}); }

/// A matrix whose rows are indexed by the first `axes` axes.
Value as_rows(Builder& b, Value x, size_t axes) {
  const std::span shape(x.shape());
  return b.reshape(x, {element_count(shape.first(axes)), element_count(shape.subspan(axes))});
}

Value places_of(Builder& b, Value x) { return b.reshape(b.iota(DType::i32, {element_count(x.shape())}), x.shape()); }

/// `places` are rows of `x`, whose first `axes` axes count as one.
Value scatter_rows(Builder& b, const Scatter& op, Value x, size_t axes, Value places, Value updates) {
  require(is_integer(places.dtype()), "the indices are {} but must be integers", places.dtype());
  if (places.dtype() != DType::i32) places = b.cast(places, DType::i64);
  Shape shape = places.shape();
  shape.insert(shape.end(), x.shape().begin() + static_cast<int64_t>(axes), x.shape().end());
  const Value rows = as_rows(b, b.broadcast_to(updates, shape), places.rank());
  return b.reshape(b.emit(op, {as_rows(b, x, axes), flattened(b, places), rows}), x.shape());
}

}  // namespace

Value cumulative(Builder& b, Combine combine, Value x, int64_t axis, ScanOptions options) {
  axis = normalized_axis(axis, x.rank());
  if (options.reverse) {
    return b.reverse(cumulative(b, combine, b.reverse(x, {axis}), axis, {.exclusive = options.exclusive}), {axis});
  }
  const Value inclusive = b.emit(Scan{combine, axis}, {x});
  if (!options.exclusive) return inclusive;
  const Shape none(x.rank(), 0);
  Shape before = none;
  before[axis] = 1;
  return b.narrow(b.pad(inclusive, before, none, b.constant(identity_of(combine, x.dtype()))), axis, 0,
                  x.shape()[axis]);
}

Value scatter(Builder& b, Combine combine, Value x, const Values& coordinates, Value updates) {
  if (x.dtype() == DType::string && combine == Combine::replace) {
    // Kernels compute which string goes where, and the host picks them.
    const Value after_x = b.add(places_of(b, updates), b.size_value(element_count(x.shape()), DType::i32));
    const Value sources = scatter(b, combine, places_of(b, x), coordinates, after_x);
    return b.gather(b.concat({flattened(b, x), flattened(b, updates)}, 0), sources, 0);
  }
  return scatter_rows(b, Scatter{combine}, x, coordinates.size(), row_at_coordinates(b, x, coordinates), updates);
}

Value segment_reduce(Builder& b, Combine combine, Value data, Value ids, const Dim& count) {
  require(ids.rank() <= data.rank(), "the segment ids {} do not fit {}", ids.type(), data.type());
  for (size_t axis = 0; axis < ids.rank(); ++axis) {
    b.checks.equal(ids.shape()[axis], data.shape()[axis], "there are {} segment ids along an axis of size {}");
  }
  Shape shape(data.shape().begin() + std::ssize(ids.shape()), data.shape().end());
  shape.insert(shape.begin(), count);
  const Value empty = b.broadcast_to(b.constant(identity_of(combine, data.dtype())), shape);
  return scatter_rows(b, Scatter{.combine = combine, .skips_negative = true}, empty, 1, ids, data);
}

Dim size_to_hold(Builder& b, Value indices) {
  return b.count_of(b.max(b.add(b.reduce(Fn::max, flattened(b, indices), {0}, false), 1), 0));
}

Value take_along_last_axis(Builder& b, Value x, Value places) {
  const Shape rows(x.shape().begin(), x.shape().end() - 1);
  const Value row = b.unsqueeze(b.reshape(b.iota(DType::i64, {element_count(rows)}), rows), {-1});
  const Value row_start = b.mul(row, b.size_value(x.shape().back(), DType::i64));
  return b.gather(flattened(b, x), b.add(row_start, b.cast(places, DType::i64)), 0);
}

Ranked top_k(Builder& b, Value x, const Dim& k, bool greatest) {
  const Value indices = b.emit(TopK{{k}, greatest}, {x});
  return {take_along_last_axis(b, x, indices), indices};
}

Value argsort(Builder& b, Value x, bool descending) {
  require(x.rank() > 0, "a scalar cannot be sorted");
  return b.emit(TopK{{x.shape().back()}, descending}, {x});
}

Value argsort_rows(Builder& b, Value x) {
  constexpr int64_t max_columns = 1024;
  require(x.rank() == 2 && x.shape()[1].bounds().high <= max_columns,
          "the rows of {} must have a fixed size of at most {} to be sorted", x.type(), max_columns);
  const int64_t columns = x.shape()[1].bounds().high;
  if (x.shape()[1] != columns) x = b.pad(x, {0, 0}, {0, columns - x.shape()[1]}, 0);
  Value order;
  for (int64_t column = columns; column-- > 0;) {
    const Value keys = flattened(b, b.narrow(x, 1, column, 1));
    order = order ? b.gather(order, argsort(b, b.gather(keys, order, 0)), 0) : argsort(b, keys);
  }
  return order ? order : b.iota(DType::i32, {x.shape()[0]});
}

// Sorting booleans is one pass, and none of it has to wait for the count.
Value nonzero_places(Builder& b, Value x) {
  const Value mask = flattened(b, b.cast(x, DType::boolean));
  const Value order = argsort(b, mask, true);
  return b.narrow(order, 0, 0, b.count_of(b.reduce(Fn::add, b.cast(mask, DType::i32), {0}, false)));
}

Value nonzero(Builder& b, Value x) {
  const Value places = b.unsqueeze(b.cast(nonzero_places(b, x), DType::i64), {1});
  if (x.rank() <= 1) return b.narrow(places, 1, 0, std::ssize(x.shape()));
  const Value strides = b.symbolic(DType::i64, {std::ssize(x.shape())}, strides_of(x.shape()));
  return b.apply(Fn::rem, {b.div(places, strides), b.shape_of(x, DType::i64)});
}

Value first_equal_places(Builder& b, Value x) {
  require(x.rank() > 0, "a scalar has no slices to compare");
  const Value rows = as_rows(b, x, 1);
  if (x.dtype() == DType::string) return b.emit(FirstEqualStrings{}, {rows});
  const Value order = argsort_rows(b, rows);
  const Value places = places_of(b, order);
  const Value before = b.gather(order, b.max(b.sub(places, 1), 0), 0);
  const Value starts_run =
      b.reduce(Fn::max, b.not_equal(b.gather(rows, order, 0), b.gather(rows, before, 0)), {1}, false);
  const Value run_start = cumulative(b, Combine::max, b.select(starts_run, places, 0), 0);
  return scatter(b, Combine::replace, order, {order}, b.gather(order, run_start, 0));
}

Unique unique(Builder& b, Value x) {
  const Value first = first_equal_places(b, x);
  const Value is_first = b.equal(first, places_of(b, first));
  const Value inverse = b.sub(b.gather(cumulative(b, Combine::add, b.cast(is_first, DType::i32), 0), first, 0), 1);
  const Value places = nonzero_places(b, is_first);
  const Value zeros = b.broadcast_to(b.scalar(0, DType::i32), places.shape());
  return {.values = b.gather(x, places, 0),
          .inverse = inverse,
          .counts = scatter(b, Combine::add, zeros, {inverse}, b.scalar(1, DType::i32)),
          .first_places = places};
}

Value searchsorted(Builder& b, Value sorted, Value values, bool after_equal) {
  const Value rows = sorted.rank() == 1 ? flattened(b, values) : values;
  return b.reshape(b.emit(SearchSorted{after_equal}, {sorted, rows}), values.shape());
}

}  // namespace ingot
