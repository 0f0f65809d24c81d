// Resize and Upsample, one axis at a time.
#include "ops/resize.hpp"

#include "import/onnx/rows/resize_geometry.hpp"
#include "import/onnx/rows/run_time_sizes.hpp"
#include "import/onnx/scope.hpp"
#include "import/onnx/table.hpp"
#include "ops/activations.hpp"
#include "ops/quantization.hpp"

namespace ingot::onnx {
namespace {

enum class Kernel : std::uint8_t { nearest, linear, cubic };

struct Interpolation {
  Kernel kernel;
  Coordinates coordinates;
  Rounding rounding;
  Cubic cubic = {};
  bool antialias = false;
};

Kernel kernel_of(OnnxNode& n) {
  return n.choice<Kernel>("mode", {{"nearest", Kernel::nearest},
                                   {"linear", Kernel::linear},
                                   {"bilinear", Kernel::linear},
                                   {"cubic", Kernel::cubic}});
}

Value kernel_weight(Builder& b, Value distance, const Interpolation& how) {
  if (how.kernel == Kernel::linear) return relu(b, b.sub(1, distance));
  const Value past_one = b.sub(distance, 1);
  const Value to_two = relu(b, b.sub(2, distance));
  const Value near = b.sub(b.mul(b.sub(b.mul(distance, how.cubic.a + 2), 1), distance), 1);
  return b.mul(past_one, b.select(b.less(distance, 1), near, b.mul(b.mul(to_two, to_two), how.cubic.a)));
}

/// Shrinking widens the kernel to any number of taps, so this is a product with a matrix of weights.
Value sample_antialiased(Builder& b, Value x, const ResizedAxis& resized, Value places, const Interpolation& how) {
  require(is_float(x.dtype()), "{} cannot be interpolated", x.dtype());
  const Dim margin = how.cubic.exclude_outside ? 0 : 2 * ceil_div(resized.input, max(resized.output, 1)) + 1;
  const Value taps = b.sub(b.iota(DType::f32, {resized.input + 2 * margin, 1}), b.size_value(margin, DType::f32));
  const Value distance = b.mul(b.apply(Fn::abs, {b.sub(taps, places)}), b.min(resized.scale, 1));
  const Value weights = kernel_weight(b, distance, how);
  const Value normalized = b.cast(b.div(weights, b.reduce(Fn::add, weights, {0}, true)), x.dtype());
  Shape margins(x.rank(), 0);
  margins.back() = margin;
  const Value rows = b.pad(b.move_axis(x, resized.axis, -1), margins, margins, PadMode::edge);
  return b.move_axis(b.matmul(rows, normalized), -1, resized.axis);
}

Value sample(Builder& b, Value x, const ResizedAxis& resized, const Interpolation& how) {
  if (scalar_of(resized.scale) == 1 && !resized.start) return x;
  const Value places = sample_places(b, resized, how.coordinates);
  if (how.kernel == Kernel::nearest) return sample_nearest(b, x, resized.axis, places, how.rounding);
  if (how.antialias) return sample_antialiased(b, x, resized, places, how);
  if (how.kernel == Kernel::linear) return sample_linear(b, x, resized.axis, places);
  return sample_cubic(b, x, resized.axis, places, how.cubic);
}

/// Upsample, and Resize in opset 10.
Values upsample(Builder& b, OnnxNode& n) {
  Value x = n.input(0);
  const Value scales = n.attr_or_input("scales", 1, Since{9});
  require(static_cast<bool>(scales), "it has no scales");
  const Kernel kernel = kernel_of(n);
  for (const ResizedAxis& resized : resize_by_scales(b, x, first_integers(x.rank()), scales)) {
    if (kernel != Kernel::nearest) {
      x = sample(b, x, resized, {kernel, Coordinates::asymmetric, Rounding::floor});
    } else if (scalar_of(resized.scale) != 1) {
      const Value places = sample_places(b, resized, Coordinates::asymmetric);
      const Value whole = b.select(b.less(resized.scale, 1), b.apply(Fn::ceil, {places}), places);
      x = sample_nearest(b, x, resized.axis, whole, Rounding::floor);
    }
  }
  return {x};
}

Interpolation interpolation_of(OnnxNode& n) {
  return {
      .kernel = kernel_of(n),
      .coordinates = n.choice<Coordinates>("coordinate_transformation_mode",
                                           {{"half_pixel", Coordinates::half_pixel},
                                            {"half_pixel_symmetric", Coordinates::half_pixel_symmetric},
                                            {"pytorch_half_pixel", Coordinates::pytorch_half_pixel},
                                            {"align_corners", Coordinates::align_corners},
                                            {"asymmetric", Coordinates::asymmetric},
                                            {"tf_half_pixel_for_nn", Coordinates::tf_half_pixel_for_nn},
                                            {"tf_crop_and_resize", Coordinates::tf_crop_and_resize}}),
      .rounding = n.choice<Rounding>("nearest_mode", {{"round_prefer_floor", Rounding::half_down},
                                                      {"round_prefer_ceil", Rounding::half_up},
                                                      {"floor", Rounding::floor},
                                                      {"ceil", Rounding::ceil}}),
      .cubic = {n.number("cubic_coeff_a", -0.75F), n.flag("exclude_outside")},
      .antialias = n.flag("antialias"),
  };
}

/// Exporters pass an empty tensor for an operand that they mean to omit.
bool is_given(Value x) { return x && element_count(x.shape()) != 0; }

void set_region(Builder& b, std::vector<ResizedAxis>& axes, Value region) {
  const int64_t count = std::ssize(axes);
  b.checks.equal(element_count(region.shape()), 2 * count, "the region has {} numbers but needs {}");
  for (int64_t i = 0; i < count; ++i) {
    const Value start = b.cast(element_of(b, region, i), DType::f32);
    const Value end = b.cast(element_of(b, region, count + i), DType::f32);
    if (scalar_of(start) != 0 || scalar_of(end) != 1) std::tie(axes[i].start, axes[i].end) = std::pair(start, end);
  }
}

Value fill_outside(Builder& b, Value y, const ResizedAxis& resized, float fill) {
  if (!resized.start) return y;
  const Value places = sample_places(b, resized, Coordinates::tf_crop_and_resize);
  const Value is_inside = b.equal(places, b.clamp(places, 0, b.size_value(resized.input - 1, DType::f32)));
  return b.select(along_axis(b, is_inside, resized.axis, y.rank()), y, fill);
}

/// Two modes divide by the resized length. ONNX Runtime and PyTorch round it down first, as the standard did before
/// opset 19. Its reference now keeps the fraction.
bool may_mean_fractional_length(const OnnxNode& n, Coordinates coordinates) {
  return (coordinates == Coordinates::align_corners || coordinates == Coordinates::tf_crop_and_resize) &&
         n.in_opset(Since{19}) && n.scope().model().producer != "pytorch";
}

Values resize(Builder& b, OnnxNode& n) {
  Value x = n.input(0);
  const Value region = n.optional_input(1);
  const Value scales = n.optional_input(2);
  const Value sizes = n.optional_input(3);
  require(is_given(scales) != is_given(sizes), "it must have either scales or sizes");
  const Ints axes = axes_or_all(n.ints("axes"), x);
  n.waive("keep_aspect_ratio_policy");  // It applies only to sizes.
  auto resized_axes = is_given(sizes) ? resize_to_sizes(b, n, x, axes, sizes) : resize_by_scales(b, x, axes, scales);
  const Interpolation how = interpolation_of(n);
  if (how.coordinates == Coordinates::tf_crop_and_resize && is_given(region)) set_region(b, resized_axes, region);
  if (is_given(scales) && may_mean_fractional_length(n, how.coordinates)) {
    for (const ResizedAxis& resized : resized_axes) require_whole_length(b, resized);
  }
  const float fill = n.number("extrapolation_value", 0);
  const DType dtype = x.dtype();
  if (how.kernel != Kernel::nearest && !is_float(dtype)) x = b.cast(x, DType::f32);
  for (const ResizedAxis& resized : resized_axes) x = sample(b, x, resized, how);
  for (const ResizedAxis& resized : resized_axes) x = fill_outside(b, x, resized, fill);
  return {x.dtype() == dtype ? x : quantize_scaled(b, x, {}, dtype)};
}

constexpr auto rows = std::to_array<OnnxOp>({
    {"Upsample", upsample},
    {"Resize", upsample},
    {"Resize", resize, Since{11}},
});

}  // namespace

OnnxOps resize_ops() { return rows; }

}  // namespace ingot::onnx
