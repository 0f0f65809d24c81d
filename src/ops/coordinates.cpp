#include "ops/coordinates.hpp"

namespace ingot {

Values coordinates_in(Builder& b, Value tuples) {
  const auto length = tuples.rank() > 0 ? tuples.shape().back().constant() : std::nullopt;
  require(length && std::cmp_less_equal(*length, max_rank),
          "the last axis of the indices {} must have a fixed size, no more than the rank of what they index",
          tuples.type());
  Values coordinates = b.split(tuples, -1, Shape(length.value_or(0), 1));
  for (Value& coordinate : coordinates) coordinate = b.squeeze(coordinate, {-1});
  return coordinates;
}

Value row_at_coordinates(Builder& b, Value x, const Values& coordinates) {
  const size_t count = coordinates.size();
  require(count > 0 && count <= x.rank(), "{} coordinates do not fit {}", count, x.type());
  if (count == 1) return coordinates.front();
  Value place = b.scalar(0, DType::i64);
  Value inside = b.scalar(1, DType::boolean);
  for (size_t axis = 0; axis < count; ++axis) {
    const Value coordinate = b.cast(coordinates[axis], DType::i64);
    const Value size = b.size_value(x.shape()[axis], DType::i64);
    place = b.add(b.mul(place, size), coordinate);
    inside = b.min(inside, b.min(b.less_equal(0, coordinate), b.less(coordinate, size)));
  }
  // A coordinate past its own axis must not land in the next row.
  return b.select(inside, place, -1);
}

Value gather_at_coordinates(Builder& b, Value x, const Values& coordinates) {
  const Value row = row_at_coordinates(b, x, coordinates);
  Shape rows(x.shape().begin() + std::ssize(coordinates), x.shape().end());
  rows.insert(rows.begin(), element_count(std::span(x.shape()).first(coordinates.size())));
  return b.gather(coordinates.size() == 1 ? x : b.reshape(x, rows), row, 0);
}

}  // namespace ingot
