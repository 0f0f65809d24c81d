#include "ops/activations.hpp"

#include <numbers>

#include "ops/elementwise.hpp"
#include "ops/reduction.hpp"
#include "ops/window.hpp"

namespace ingot {

Value relu(Builder& b, Value x) { return b.max(x, 0); }

Value leaky_relu(Builder& b, Value x, Operand slope) { return b.select(b.less(x, 0), b.mul(x, slope), x); }

Value elu(Builder& b, Value x, double alpha) {
  return b.select(b.less(x, 0), b.mul(b.apply(Fn::expm1, {x}), alpha), x);
}

Value selu(Builder& b, Value x, double alpha, double scale) { return b.mul(elu(b, x, alpha), scale); }

Value softplus(Builder& b, Value x) {
  const Value tail = b.apply(Fn::exp, {b.apply(Fn::neg, {b.apply(Fn::abs, {x})})});
  return b.add(relu(b, x), b.apply(Fn::log1p, {tail}));
}

Value softsign(Builder& b, Value x) { return b.div(x, b.add(b.apply(Fn::abs, {x}), 1)); }

Value hard_sigmoid(Builder& b, Value x, double slope, double offset) {
  return b.clamp(b.add(b.mul(x, slope), offset), 0, 1);
}

Value gelu(Builder& b, Value x, bool tanh_approximation) {
  Value curve;
  if (tanh_approximation) {
    const Value cubic = b.mul(x, b.add(b.mul(b.mul(x, x), 0.044715), 1));
    curve = b.apply(Fn::tanh, {b.mul(cubic, std::numbers::sqrt2 * std::numbers::inv_sqrtpi)});
  } else {
    curve = b.apply(Fn::erf, {b.mul(x, std::numbers::sqrt2 / 2)});
  }
  return b.mul(b.mul(x, 0.5), b.add(curve, 1));
}

Moments moments(Builder& b, Value x, const Ints& axes) {
  x = b.cast(x, arithmetic_dtype(x.dtype()));
  const Value mean = b.mean(x, axes, true);
  const Value centred = b.sub(x, mean);
  return {mean, b.mean(b.mul(centred, centred), axes, true)};
}

Value normalize(Builder& b, Value x, const Moments& statistics, double epsilon, Value scale, Value offset) {
  const auto wide = [&](Value value) { return b.cast(value, arithmetic_dtype(x.dtype())); };
  Value factor = b.apply(Fn::rsqrt, {b.add(wide(statistics.variance), epsilon)});
  if (scale) factor = b.mul(factor, wide(scale));
  const Value scaled = b.mul(b.sub(wide(x), wide(statistics.mean)), factor);
  return b.cast(offset ? b.add(scaled, wide(offset)) : scaled, x.dtype());
}

Value standardize(Builder& b, Value x, const Ints& axes, double epsilon, bool centered) {
  return b.emit(Normalize{normalized_axes(axes, x.rank()), epsilon, centered}, {x});
}

Value along_axis(Builder& b, Value vector, int64_t axis, size_t rank) {
  Shape shape(rank, 1);
  shape[normalized_axis(axis, rank)] = element_count(vector.shape());
  return b.reshape(vector, shape);
}

Value local_response_norm(Builder& b, Value x, int64_t before, int64_t after, double bias, double alpha, double beta) {
  require(x.rank() > 0, "a scalar has no channels");
  const Dim channels = x.shape().back();
  const Dim pixels = element_count(std::span(x.shape()).first(x.rank() - 1));
  const Window window{{before + after + 1}, {1}, {1}, {before}, {channels}};
  const Value sums = b.emit(Pool{Fn::add, window}, {b.reshape(b.mul(x, x), {pixels, channels, 1})});
  return b.mul(x, b.apply(Fn::pow, {b.add(b.mul(b.reshape(sums, x.shape()), alpha), bias), -beta}));
}

}  // namespace ingot
