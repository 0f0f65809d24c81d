// Pooling boxes of an image to one size. Samples lie along [boxes, rows, columns, samples down, samples across].
#include <cmath>

#include "import/onnx/rows/taps.hpp"
#include "import/onnx/rows/windows.hpp"
#include "import/onnx/table.hpp"
#include "ops/elementwise.hpp"

namespace ingot::onnx {
namespace {

const Ints sample_axes = {3, 4};

Value images_of(Builder& b, OnnxNode& n) {
  require(n.input(0).rank() == 4, "{} is not a batch of images", n.input(0).type());
  return channels_last(b, n.input(0));
}

Expr per_box(const Expr& x) { return x.reshaped({element_count(x.shape()), 1, 1, 1, 1}); }

Expr boxes_of(Builder& b, OnnxNode& n, int64_t columns) {
  const Value boxes = n.input(1);
  require(boxes.rank() == 2, "the boxes {} are not a matrix", boxes.type());
  b.checks.equal(boxes.shape()[1], columns, "each box has {} numbers but needs {}");
  return {b, b.cast(boxes, arithmetic_dtype(boxes.dtype()))};
}

/// The numbers of the output's rows (axis 0) or columns (axis 1).
Expr bins(Builder& b, DType dtype, int64_t count, int64_t axis) { return counting(b, dtype, count, 3 - axis); }

/// The numbers of the samples in each bin, enough for the box that has the most.
Expr samples(const Expr& counts, int64_t axis) {
  Builder& b = counts.builder();
  const Expr most = max(counts.reduced(Fn::max, first_integers(counts.shape().size())), 1);
  return counting(b, counts.dtype(), b.count_of(most.to(DType::i64)), 1 - axis);
}

/// Boxes with no sample give 0.
Expr greatest_sample(const Expr& values, const Expr& is_sample) {
  Builder& b = values.builder();
  const Expr counted(b, b.unsqueeze(is_sample, {-1}));
  const Expr greatest = where(counted, values, -INFINITY).reduced(Fn::max, sample_axes);
  return where(counted.reduced(Fn::max, sample_axes), greatest, 0);
}

Values align(Builder& b, OnnxNode& n) {
  const Value x = images_of(b, n);
  const bool half_pixel = n.in_opset(Since{16}) && n.choice<bool>("coordinate_transformation_mode",
                                                                  {{"half_pixel", true}, {"output_half_pixel", false}});
  const Expr boxes = boxes_of(b, n, 4) * n.number("spatial_scale", 1) - (half_pixel ? 0.5 : 0);
  const Ints output = {n.integer("output_height", 1), n.integer("output_width", 1)};
  const int64_t ratio = n.integer("sampling_ratio", 0);
  std::vector<Taps> taps;
  Expr is_sample(b, b.scalar(1, DType::boolean));
  Expr sample_count = 1;
  for (const int64_t axis : {0, 1}) {
    const Expr start = per_box(boxes.part(1, 1 - axis));
    const Expr extent = per_box(boxes.part(1, 3 - axis)) - start;
    const Expr bin = (half_pixel ? extent : max(extent, 1)) / static_cast<double>(output[axis]);
    const Expr count = ratio > 0 ? size_expr(b, ratio, boxes.dtype()).reshaped(Shape(5, 1)) : ceil(bin);
    const Expr sample = samples(count, axis);
    const Expr place = start + bins(b, boxes.dtype(), output[axis], axis) * bin + (sample + 0.5) * bin / count;
    const Dim& length = x.shape()[axis + 1];
    const Expr size = size_expr(b, length, boxes.dtype());
    const Expr has_weight = sample < count && place >= -1 && place <= size;
    taps.push_back(linear_taps(where(has_weight, clamp(place, 0, size - 1), -2), length));
    is_sample = is_sample && sample < count;
    sample_count = sample_count * max(count, 1);
  }
  const Expr image = per_box({b, b.cast(n.input(2), DType::i64)});
  if (n.choice<bool>("mode", {{"avg", true}, {"max", false}})) {
    const Expr sums(b, b.reduce(Fn::add, blend(x, image, taps), sample_axes, false));
    return {channels_first(b, sums / Expr(b, b.squeeze(sample_count, {-1})).to(x.dtype()))};
  }
  // The standard takes the greatest of the four weighted neighbours, not their sum.
  Expr greatest = -INFINITY;
  for (const Expr& part : weighted_pixels(x, image, taps)) greatest = max(greatest, part);
  return {channels_first(b, b.squeeze(greatest_sample(greatest, is_sample), sample_axes))};
}

Values pool_boxes(Builder& b, OnnxNode& n) {
  const Value x = images_of(b, n);
  const Expr boxes = boxes_of(b, n, 5);
  const Expr scaled = boxes * n.number("spatial_scale", 1);
  const Expr corners = sign(scaled) * floor(abs(scaled) + 0.5);
  const Ints output = n.attr<Ints>("pooled_shape");
  require(output.size() == 2, "the pooled_shape {} is not a height and a width", output);
  std::vector<Taps> taps;
  Expr is_sample(b, b.scalar(1, DType::boolean));
  for (const int64_t axis : {0, 1}) {
    const Expr start = per_box(corners.part(1, 2 - axis));
    const Expr bin = max(per_box(corners.part(1, 4 - axis)) - start + 1, 1) / static_cast<double>(output[axis]);
    const Expr number = bins(b, boxes.dtype(), output[axis], axis);
    const Expr size = size_expr(b, x.shape()[axis + 1], boxes.dtype());
    const Expr first = clamp(floor(number * bin) + start, 0, size);
    const Expr end = clamp(ceil((number + 1) * bin) + start, 0, size);
    const Expr place = first + samples(end - first, axis);
    taps.push_back({tap_at(place, x.shape()[axis + 1], 1)});
    is_sample = is_sample && place < end;
  }
  const Expr pixels = blend(x, per_box(boxes.part(1, 0)).to(DType::i64), taps);
  return {channels_first(b, b.squeeze(greatest_sample(pixels, is_sample), sample_axes))};
}

constexpr auto rows = std::to_array<OnnxOp>({
    {"MaxRoiPool", pool_boxes},
    {"RoiAlign", align},
});

}  // namespace

OnnxOps region_of_interest_ops() { return rows; }

}  // namespace ingot::onnx
