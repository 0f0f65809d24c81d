#include "import/onnx/rows/resize_geometry.hpp"

#include <algorithm>
#include <cmath>

#include "import/onnx/rows/run_time_sizes.hpp"

namespace ingot::onnx {
namespace {

constexpr int64_t largest_term = 1 << 24;

/// The simplest numerator and denominator that round to `scale`, which are what the model's author wrote.
std::pair<int64_t, int64_t> fraction_of(float scale) {
  for (int64_t denominator = 1;; ++denominator) {
    const double numerator = std::round(static_cast<double>(denominator) * scale);
    if (static_cast<float>(numerator / static_cast<double>(denominator)) == scale || denominator == largest_term) {
      return {static_cast<int64_t>(numerator), denominator};
    }
  }
}

/// floor(size * scale).
Dim scaled_size(const Dim& size, float scale) {
  require(scale > 0 && scale < static_cast<float>(largest_term), "the scale {} is out of range", scale);
  if (scale == 1) return size;
  if (size.is_constant()) return static_cast<int64_t>(static_cast<float>(size.value()) * scale);
  const auto [numerator, denominator] = fraction_of(scale);
  return size * numerator / denominator;
}

/// Zero if the scaled length is a whole number, and otherwise positive.
Dim rounded_away(Builder& b, const ResizedAxis& resized) {
  const auto known = scalar_of(resized.scale);
  if (known == 1) return 0;
  if (known && !resized.input.is_constant()) {
    const auto [numerator, denominator] = fraction_of(static_cast<float>(*known));
    return resized.input * numerator - resized.output * denominator;
  }
  const Value length = b.mul(b.size_value(resized.input, DType::f32), resized.scale);
  return b.count_of(b.cast(b.less(b.apply(Fn::floor, {length}), length), DType::i64));
}

enum class AspectRatio : std::uint8_t { stretch, not_larger, not_smaller };

/// Gives all the axes the least or the greatest of their scales.
void keep_aspect_ratio(Builder& b, std::vector<ResizedAxis>& axes, AspectRatio policy) {
  Value scale;
  for (const ResizedAxis& axis : axes) {
    b.checks.non_negative(axis.input - 1, "an empty image has no aspect ratio", {});
    scale = scale ? b.apply(policy == AspectRatio::not_larger ? Fn::min : Fn::max, {scale, axis.scale}) : axis.scale;
  }
  for (ResizedAxis& axis : axes) {
    axis.scale = scale;
    axis.output = b.count_of(b.cast(b.add(b.mul(scale, b.size_value(axis.input, DType::f32)), 0.5), DType::i64));
  }
}

Dim scaled_size(Builder& b, const Dim& size, Value scale) {
  if (const auto known = scalar_of(scale)) return scaled_size(size, static_cast<float>(*known));
  b.checks.non_negative(b.count_of(b.cast(b.less(0, scale), DType::i64)) - 1, "a scale is not positive", {});
  return b.count_of(b.cast(b.mul(b.size_value(size, DType::f32), scale), DType::i64));
}

}  // namespace

std::vector<ResizedAxis> resize_by_scales(Builder& b, Value x, const Ints& axes, Value scales) {
  b.checks.equal(element_count(scales.shape()), std::ssize(axes), "{} scales do not fit {} axes");
  std::vector<ResizedAxis> resized;
  for (size_t i = 0; i < axes.size(); ++i) {
    const int64_t axis = normalized_axis(axes[i], x.rank());
    const Dim& input = x.shape()[axis];
    const Value scale = b.cast(element_of(b, scales, static_cast<int64_t>(i)), DType::f32);
    resized.push_back({axis, input, scaled_size(b, input, scale), scale});
  }
  return resized;
}

std::vector<ResizedAxis> resize_to_sizes(Builder& b, OnnxNode& n, Value x, const Ints& axes, Value sizes) {
  const Shape outputs = counts_of(b, sizes);
  require(outputs.size() == axes.size(), "{} sizes do not fit {} axes", outputs.size(), axes.size());
  std::vector<ResizedAxis> resized;
  for (size_t i = 0; i < axes.size(); ++i) {
    const int64_t axis = normalized_axis(axes[i], x.rank());
    const Dim& input = x.shape()[axis];
    b.checks.non_negative(outputs[i], "the new size is {}", {outputs[i]});
    const Value scale = input == outputs[i]
                            ? b.scalar(1, DType::f32)
                            : b.div(b.size_value(outputs[i], DType::f32), b.size_value(input, DType::f32));
    resized.push_back({axis, input, outputs[i], scale});
  }
  const auto policy = n.choice<AspectRatio>("keep_aspect_ratio_policy", {{"stretch", AspectRatio::stretch},
                                                                         {"not_larger", AspectRatio::not_larger},
                                                                         {"not_smaller", AspectRatio::not_smaller}});
  if (policy != AspectRatio::stretch) keep_aspect_ratio(b, resized, policy);
  return resized;
}

void require_whole_length(Builder& b, const ResizedAxis& resized) {
  b.checks.non_negative(Dim(0) - rounded_away(b, resized),
                        "the scale takes the length {} to {} and a fraction, and runtimes disagree on where the last "
                        "sample then lies; fix: give the node sizes instead of scales",
                        {resized.input, resized.output});
}

Value sample_places(Builder& b, const ResizedAxis& resized, Coordinates coordinates) {
  const auto number = [&](const Dim& size) { return b.size_value(size, DType::f32); };
  const Value index = b.iota(DType::f32, {resized.output});
  const Value centre = b.div(b.add(index, 0.5), resized.scale);
  const Value last = number(resized.input - 1);
  const Value gaps = number(max(resized.output - 1, 1));
  const Value has_several = b.less(1, number(resized.output));
  switch (coordinates) {
    case Coordinates::half_pixel: return b.sub(centre, 0.5);
    case Coordinates::pytorch_half_pixel: return b.select(has_several, b.sub(centre, 0.5), 0);
    case Coordinates::tf_half_pixel_for_nn: return centre;
    case Coordinates::asymmetric: return b.div(index, resized.scale);
    case Coordinates::align_corners: return b.div(b.mul(index, last), gaps);
    case Coordinates::half_pixel_symmetric: {
      const Value covered = b.div(number(resized.output), b.mul(resized.scale, number(resized.input)));
      return b.sub(b.add(b.mul(b.mul(number(resized.input), 0.5), b.sub(1, covered)), centre), 0.5);
    }
    case Coordinates::tf_crop_and_resize: break;
  }
  const Value start = resized.start ? resized.start : b.scalar(0, DType::f32);
  const Value end = resized.end ? resized.end : b.scalar(1, DType::f32);
  const Value advance = b.div(b.mul(b.mul(index, b.sub(end, start)), last), gaps);
  return b.select(has_several, b.add(b.mul(last, start), advance), b.mul(last, b.mul(b.add(start, end), 0.5)));
}

}  // namespace ingot::onnx
