// Resizing, and trading channels for pixels.
#include "import/tf/ops/layout.hpp"
#include "import/tf/table.hpp"
#include "ops/blocks.hpp"
#include "ops/resize.hpp"

namespace ingot::tf {
namespace {

/// How a resize lays its output over its input.
struct Grid {
  bool align_corners;
  bool half_pixel_centers;
};

/// Where each of `size` outputs lies along `axis` of `x`, measured from the edge of the first pixel when
/// `half_pixel_centers` is set. The float32 steps are TensorFlow's, so that ties fall the same way.
Value places_along(Builder& b, Value x, int64_t axis, const Dim& size, Grid grid) {
  const Dim& length = x.shape()[axis];
  b.checks.non_negative(min(length, size) - 1, "an image cannot be resized from {} to {} pixels", {length, size});
  const Value scale = b.div(b.size_value(grid.align_corners ? length - 1 : length, DType::f32),
                            b.size_value(grid.align_corners ? max(size - 1, 1) : size, DType::f32));
  const Value index = b.iota(DType::f32, {size});
  return b.mul(grid.half_pixel_centers ? b.add(index, 0.5) : index, scale);
}

Value from_centres(Builder& b, Value places, Grid grid) {
  return grid.half_pixel_centers ? b.sub(places, 0.5) : places;
}

Value nearest(Builder& b, Value x, int64_t axis, Value places, Grid grid) {
  return sample_nearest(b, x, axis, places, grid.align_corners ? Rounding::half_up : Rounding::floor);
}

Value bilinear(Builder& b, Value x, int64_t axis, Value places, Grid grid) {
  return sample_linear(b, b.cast(x, DType::f32), axis, from_centres(b, places, grid));
}

Value bicubic(Builder& b, Value x, int64_t axis, Value places, Grid grid) {
  // TensorFlow looks its weights up in a table with this many steps to a pixel.
  constexpr double steps = 1024;
  places = b.div(b.apply(Fn::round, {b.mul(from_centres(b, places, grid), steps)}), steps);
  const Cubic cubic = grid.half_pixel_centers ? Cubic{.a = -0.5, .exclude_outside = true} : Cubic{};
  return sample_cubic(b, b.cast(x, DType::f32), axis, places, cubic);
}

template <auto sample>
Value resized(Builder& b, const TfNode& n, Grid grid) {
  require(!grid.align_corners || !grid.half_pixel_centers, "align_corners and half_pixel_centers exclude each other");
  const Shape sizes = n.sizes(1, "the new size");
  Value x = n.input(0);
  require(x.rank() == 4 && sizes.size() == 2, "{} cannot be resized to {}", x.type(), sizes);
  for (const int64_t axis : {2, 1}) x = sample(b, x, axis, places_along(b, x, axis, sizes[axis - 1], grid), grid);
  return x;
}

template <auto sample>
Values resize(Builder& b, TfNode& n) {
  return {resized<sample>(b, n, {n.flag("align_corners"), n.flag("half_pixel_centers")})};
}

/// TF1's optimize_for_inference joins these steps. The last two inputs are the padding and the filter.
Values pad_and_convolve(TfNode& n, Value x, size_t padding) {
  return n.translate_as("Conv2D", {n.translate_as("MirrorPad", {x, n.input(padding)}).front(), n.input(padding + 1)});
}

Values resize_pad_and_convolve(Builder& b, TfNode& n) {
  const Value x =
      resized<bilinear>(b, n, {.align_corners = n.flag("resize_align_corners"), .half_pixel_centers = false});
  return pad_and_convolve(n, b.cast(x, n.input(0).dtype()), 2);
}

template <auto rearrange>
Values move_blocks(Builder& b, TfNode& n) {
  const Layout layout(n);
  const Value x = layout.to_channels_last(b, n.input(0));
  return {layout.from_channels_last(b, rearrange(b, x, n.integer("block_size"), BlockOrder::block_major))};
}

constexpr TfOp rows[] = {
    {"DepthToSpace", move_blocks<depth_to_space>},
    {"FusedPadConv2D", [](Builder&, TfNode& n) { return pad_and_convolve(n, n.input(0), 1); }},
    {"FusedResizeAndPadConv2D", resize_pad_and_convolve},
    {"ResizeBicubic", resize<bicubic>},
    {"ResizeBilinear", resize<bilinear>},
    {"ResizeNearestNeighbor", resize<nearest>},
    {"SpaceToDepth", move_blocks<space_to_depth>},
};

}  // namespace

std::span<const TfOp> image_ops() { return rows; }

}  // namespace ingot::tf
