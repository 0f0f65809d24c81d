#include "ops/quantization.hpp"

#include <algorithm>

#include "ops/activations.hpp"
#include "ops/elementwise.hpp"
#include "ops/matmul.hpp"
#include "ops/spatial.hpp"

namespace ingot {
namespace {

/// The largest table of border corrections that is kept as a constant.
constexpr int64_t most_border_terms = int64_t{1} << 20;

bool is_zero(Value zero_point) {
  if (!zero_point) return true;
  const Tensor* known = constant_of(zero_point);
  return known && std::ranges::all_of(known->to_vector<double>(), [](double value) { return value == 0; });
}

Value as_sum(Builder& b, Value x) { return b.cast(x, DType::i32); }

/// Kernels take signed weights, so uint8 codes and their zero point both move down by 128.
Codes as_signed(Builder& b, const Codes& weights) {
  if (weights.codes.dtype() != DType::u8) return weights;
  const Value zero_point = weights.zero_point ? as_sum(b, weights.zero_point) : b.scalar(0, DType::i32);
  return {b.cast(b.apply(Fn::bit_xor, {weights.codes, 128}), DType::i8), b.sub(zero_point, 128)};
}

/// The sum of `codes - zero_point` over one axis, which stays.
Value centred_sum(Builder& b, const Codes& x, int64_t axis) {
  const Value sum = b.reduce(Fn::add, as_sum(b, x.codes), {axis}, true);
  if (is_zero(x.zero_point)) return sum;
  const Dim& count = x.codes.shape()[normalized_axis(axis, x.codes.rank())];
  return b.sub(sum, b.mul(as_sum(b, x.zero_point), b.size_value(count, DType::i32)));
}

bool reads_padding(const Window& window, const Shape& input) {
  return std::ranges::any_of(first_integers(window.rank()), [&](int64_t axis) {
    return !provably_non_negative(-window.pads[axis]) || !provably_non_negative(-window.pad_after(axis, input[axis]));
  });
}

/// Moves the padding out of `window` and into the codes, as their zero point.
Value padded_with_zero_point(Builder& b, Window& window, const Codes& x) {
  Shape before(x.codes.rank(), 0);
  Shape after = before;
  for (size_t axis = 0; axis < window.rank(); ++axis) {
    after[axis + 1] = max(window.pad_after(axis, x.codes.shape()[axis + 1]), 0);
    before[axis + 1] = std::exchange(window.pads[axis], 0);
  }
  return b.pad(x.codes, before, after, b.cast(x.zero_point, x.codes.dtype()));
}

/// For each output, the sum of the codes under its window.
Value window_sums(Builder& b, const Conv& conv, Value codes, Shape filter) {
  const int64_t outputs = std::exchange(filter.front(), conv.groups).value();
  const Value sums = b.emit(conv, {codes, b.broadcast_to(b.scalar(1, DType::i8), filter)});
  if (conv.groups == 1 || conv.groups == outputs) return sums;
  return b.gather(sums, b.div(b.iota(DType::i32, {outputs}), b.size_value(outputs / conv.groups, DType::i32)), -1);
}

/// For each output, the sum of the weights that meet an element of the input. `taps` is [outputs, kernel..., 1].
Value weights_inside(Builder& b, Conv conv, const Shape& input, Value taps) {
  Shape image = input;
  image.insert(image.begin(), 1);
  image.emplace_back(1);
  conv.groups = 1;
  conv.widens = false;
  return as_sum(b, b.emit(conv, {b.broadcast_to(b.scalar(1, DType::f64), image), b.cast(taps, DType::f64)}));
}

}  // namespace

Value spread(Builder& b, Value parameter, const Shape& shape, int64_t axis, int64_t block) {
  if (!parameter) return {};
  if (element_count(parameter.shape()) == 1) return b.reshape(parameter, {});
  axis = normalized_axis(axis, shape.size());
  constexpr auto mismatch = "there are {} scales or zero points along an axis that needs {}";
  if (block == 0) {
    require(parameter.rank() == 1, "the scale or zero point {} is neither a number nor a vector", parameter.type());
    b.checks.equal(parameter.shape().front(), shape[axis], mismatch);
    return along_axis(b, parameter, axis, shape.size());
  }
  require(block > 0 && parameter.rank() == shape.size(), "{} does not hold blocks of {} of the shape {}",
          parameter.type(), block, shape);
  b.checks.equal(parameter.shape()[axis], ceil_div(shape[axis], block), mismatch);
  const Value blocks = b.div(b.iota(DType::i32, {shape[axis]}), b.size_value(std::min(block, max_extent), DType::i32));
  return b.gather(parameter, blocks, axis);
}

Bounds integer_range(DType dtype) {
  require(is_integer(dtype) && size_of(dtype) <= 4, "numbers cannot be quantized to {}", dtype);
  const int64_t count = int64_t{1} << (8 * size_of(dtype));
  const bool is_signed = dtype == DType::i8 || dtype == DType::i16 || dtype == DType::i32;
  return is_signed ? Bounds{-count / 2, count / 2 - 1} : Bounds{0, count - 1};
}

Value quantize_scaled(Builder& b, Value x, Value zero_point, DType to, std::optional<Bounds> range) {
  if (!is_float(to)) x = b.apply(Fn::round, {x});
  if (!is_zero(zero_point)) x = b.add(x, b.cast(zero_point, x.dtype()));
  if (is_float(to)) return b.cast(x, to);
  const Bounds limits = range.value_or(integer_range(to));
  return b.cast(b.clamp(x, static_cast<double>(limits.low), static_cast<double>(limits.high)), to);
}

Value quantize(Builder& b, Value x, const Quantization& by, DType to, std::optional<Bounds> range) {
  const DType wide = x.dtype() == DType::f64 ? DType::f64 : DType::f32;
  return quantize_scaled(b, b.div(b.cast(x, wide), b.cast(by.scale, wide)), by.zero_point, to, range);
}

Value dequantize(Builder& b, Value codes, const Quantization& by) {
  require(is_float(by.scale.dtype()), "a scale cannot be {}", by.scale.dtype());
  const DType wide = arithmetic_dtype(by.scale.dtype());
  Value centred = b.cast(codes, wide);
  if (!is_zero(by.zero_point)) centred = b.sub(centred, b.cast(by.zero_point, wide));
  return b.cast(b.mul(centred, b.cast(by.scale, wide)), by.scale.dtype());
}

Value dequantize_along(Builder& b, Value codes, const Quantization& by, int64_t axis, int64_t block) {
  const Shape& shape = codes.shape();
  if (block <= 0 || by.scale.rank() != shape.size() || shape[normalized_axis(axis, shape.size())] % block != 0) {
    return dequantize(b, codes,
                      {spread(b, by.scale, shape, axis, block), spread(b, by.zero_point, shape, axis, block)});
  }
  axis = normalized_axis(axis, shape.size());
  Shape blocked = shape;
  blocked[axis] = shape[axis] / block;
  b.checks.equal(by.scale.shape()[axis], blocked[axis], "there are {} scales along an axis of {} blocks");
  blocked.insert(blocked.begin() + axis + 1, block);
  const auto per_block = [&](Value x) { return x && x.rank() == shape.size() ? b.unsqueeze(x, {axis + 1}) : x; };
  return b.reshape(dequantize(b, b.reshape(codes, blocked), {per_block(by.scale), per_block(by.zero_point)}), shape);
}

Quantization covering_quantization(Builder& b, Value x) {
  const Ints axes = first_integers(x.rank());
  const Value low = b.min(b.reduce(Fn::min, x, axes, false), 0);
  const Value high = b.max(b.reduce(Fn::max, x, axes, false), 0);
  const Value scale = b.select(b.equal(low, high), 1, b.div(b.sub(high, low), 255));
  return {scale, quantize(b, b.apply(Fn::neg, {low}), {scale}, DType::u8)};
}

Value widening_matmul(Builder& b, Codes left, Codes right) {
  require(left.codes.rank() > 0 && right.codes.rank() > 0, "a scalar cannot be part of a matrix product");
  if (right.codes.rank() == 1) {
    return b.squeeze(widening_matmul(b, left, {b.unsqueeze(right.codes, {1}), right.zero_point}), {-1});
  }
  if (left.codes.rank() == 1) {
    return b.squeeze(widening_matmul(b, {b.unsqueeze(left.codes, {0}), left.zero_point}, right), {-2});
  }
  right = as_signed(b, right);
  const size_t rank = std::max(left.codes.rank(), right.codes.rank());
  Value sums = b.emit(MatMul{.widens = true}, {b.with_rank(left.codes, rank), b.with_rank(right.codes, rank)});
  if (!is_zero(left.zero_point)) sums = b.sub(sums, b.mul(as_sum(b, left.zero_point), centred_sum(b, right, -2)));
  if (!is_zero(right.zero_point)) {
    sums = b.sub(sums, b.mul(as_sum(b, right.zero_point), centred_sum(b, {left.codes}, -1)));
  }
  return sums;
}

Value widening_convolution(Builder& b, Conv conv, Codes x, Codes filter) {
  conv.widens = true;
  filter = as_signed(b, filter);
  const size_t rank = filter.codes.rank();
  const Shape input = spatial_shape(x.codes);
  const bool has_gaps = std::ranges::any_of(conv.spacing, [](int64_t spacing) { return spacing != 1; });
  bool has_borders = !is_zero(x.zero_point) && (has_gaps || reads_padding(conv.window, input));
  const Dim border_terms = element_count(conv.window.output) * filter.codes.shape().front();
  const bool borders_fold = constant_of(filter.codes) && provably_non_negative(most_border_terms - border_terms);
  if (has_borders && !has_gaps && !borders_fold) {
    x.codes = padded_with_zero_point(b, conv.window, x);
    has_borders = false;
  }

  Value sums = b.emit(conv, {x.codes, filter.codes});
  if (!is_zero(x.zero_point)) {
    const Value taps = centred_sum(b, {filter.codes, spread(b, filter.zero_point, filter.codes.shape(), 0)}, -1);
    const Value weights = has_borders ? weights_inside(b, conv, input, taps)
                                      : b.reduce(Fn::add, b.reshape(taps, {taps.shape().front(), -1}), {1}, false);
    sums = b.sub(sums, b.mul(as_sum(b, b.reshape(x.zero_point, {})), weights));
  }
  if (!is_zero(filter.zero_point)) {
    const Value zero_points = along_axis(b, as_sum(b, filter.zero_point), -1, rank);
    sums = b.sub(sums, b.mul(zero_points, window_sums(b, conv, x.codes, filter.codes.shape())));
  }
  return sums;
}

}  // namespace ingot
