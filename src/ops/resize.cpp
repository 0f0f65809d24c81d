#include "ops/resize.hpp"

#include "ops/activations.hpp"

namespace ingot {
namespace {

Value last_place(Builder& b, Value x, int64_t axis) {
  return b.size_value(x.shape()[normalized_axis(axis, x.rank())] - 1, DType::f32);
}

/// The elements at whole `places`, with the edge repeated outside.
Value take(Builder& b, Value x, int64_t axis, Value places) {
  return b.gather(x, b.cast(b.clamp(places, 0, last_place(b, x, axis)), DType::i32), axis);
}

Value as_weights(Builder& b, Value weights, Value x, int64_t axis) {
  require(is_float(x.dtype()), "{} cannot be interpolated", x.dtype());
  return along_axis(b, b.cast(weights, x.dtype()), axis, x.rank());
}

}  // namespace

Value keys_weight(Builder& b, Value distance, bool is_near, double a) {
  const auto horner = [&](std::initializer_list<double> coefficients) {
    Value sum = b.scalar(0, distance.dtype());
    for (const double coefficient : coefficients) sum = b.add(b.mul(sum, distance), coefficient);
    return sum;
  };
  return is_near ? horner({a + 2, -a - 3, 0, 1}) : horner({a, -5 * a, 8 * a, -4 * a});
}

Value sample_nearest(Builder& b, Value x, int64_t axis, Value places, Rounding rounding) {
  if (rounding == Rounding::half_down) places = b.sub(places, 0.5);
  if (rounding == Rounding::half_up) places = b.add(places, 0.5);
  const bool upwards = rounding == Rounding::ceil || rounding == Rounding::half_down;
  return take(b, x, axis, b.apply(upwards ? Fn::ceil : Fn::floor, {places}));
}

Value sample_linear(Builder& b, Value x, int64_t axis, Value places) {
  const Value below = b.apply(Fn::floor, {places});
  const Value low = take(b, x, axis, below);
  const Value high = take(b, x, axis, b.apply(Fn::ceil, {places}));
  return b.add(low, b.mul(b.sub(high, low), as_weights(b, b.sub(places, below), x, axis)));
}

Value sample_cubic(Builder& b, Value x, int64_t axis, Value places, Cubic cubic) {
  const Value below = b.apply(Fn::floor, {places});
  Values taps;
  Values weights;
  Value total = b.scalar(0, DType::f32);
  for (const int offset : {-1, 0, 1, 2}) {
    const Value place = b.add(below, offset);
    Value weight = keys_weight(b, b.apply(Fn::abs, {b.sub(places, place)}), offset == 0 || offset == 1, cubic.a);
    if (cubic.exclude_outside) weight = b.select(b.equal(place, b.clamp(place, 0, last_place(b, x, axis))), weight, 0);
    taps.push_back(take(b, x, axis, place));
    total = b.add(total, weights.emplace_back(weight));
  }
  Value sum;
  for (size_t i = 0; i < taps.size(); ++i) {
    const Value weight = cubic.exclude_outside ? b.div(weights[i], total) : weights[i];
    const Value part = b.mul(taps[i], as_weights(b, weight, x, axis));
    sum = sum ? b.add(sum, part) : part;
  }
  return sum;
}

}  // namespace ingot
