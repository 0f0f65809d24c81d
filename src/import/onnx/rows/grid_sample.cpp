// GridSample: each output pixel reads the image at a place that another tensor gives, from -1 to 1 along each axis.
#include "import/onnx/table.hpp"
#include "ops/activations.hpp"
#include "ops/elementwise.hpp"
#include "ops/spatial.hpp"

namespace ingot::onnx {
namespace {

enum class Outside : std::uint8_t { zeros, border, reflection };

struct Sampling {
  bool is_nearest;
  Outside outside;
  bool align_corners;
};

/// One of the pixels that each output pixel blends.
struct Tap {
  Value pixel;  ///< Its row-major number over the axes handled so far.
  Value weight;
};

/// Turns a coordinate from -1 to 1 into one in pixels.
Value place_in_pixels(Builder& b, Value coordinate, Value size, const Sampling& sampling) {
  const double low = sampling.align_corners ? 0 : -0.5;
  const Value extent = sampling.align_corners ? b.sub(size, 1) : size;
  Value offset = b.mul(b.mul(b.add(coordinate, 1), 0.5), extent);
  if (sampling.outside == Outside::reflection) {
    const Value period = b.max(b.mul(extent, 2), 1);
    offset = b.apply(Fn::floor_mod, {offset, period});
    offset = b.min(offset, b.sub(period, offset));
  }
  const Value place = b.add(offset, low);
  return sampling.outside == Outside::zeros ? place : b.clamp(place, 0, b.sub(size, 1));
}

std::vector<Tap> taps_along_axis(Builder& b, Value coordinate, const Dim& length, const Sampling& sampling) {
  const Value size = b.size_value(length, coordinate.dtype());
  const Value place = place_in_pixels(b, coordinate, size, sampling);
  const auto tap = [&](Value whole, Operand weight) {
    const Value inside = b.clamp(whole, 0, b.sub(size, 1));
    return Tap{b.cast(inside, DType::i64), b.select(b.equal(whole, inside), weight, b.scalar(0, place.dtype()))};
  };
  if (sampling.is_nearest) return {tap(b.apply(Fn::round, {place}), 1)};
  const Value below = b.apply(Fn::floor, {place});
  const Value fraction = b.sub(place, below);
  return {tap(below, b.sub(1, fraction)), tap(b.add(below, 1), fraction)};
}

Values grid_sample(Builder& b, OnnxNode& n) {
  constexpr size_t most_axes = 3;
  const Sampling sampling{
      n.choice<bool>("mode", {{"linear", false}, {"bilinear", false}, {"nearest", true}}),
      n.choice<Outside>("padding_mode",
                        {{"zeros", Outside::zeros}, {"border", Outside::border}, {"reflection", Outside::reflection}}),
      n.flag("align_corners")};
  const Value x = b.move_axis(n.input(0), 1, -1);
  const Value grid = b.cast(n.input(1), arithmetic_dtype(n.input(1).dtype()));
  const Shape image = spatial_shape(x);
  if (!is_float(x.dtype()) || image.size() > most_axes) OnnxNode::refuse(format("sampling {}", n.input(0).type()));
  require(grid.rank() == x.rank(), "the grid {} does not fit {}", grid.type(), n.input(0).type());
  const Dim& batch = x.shape().front();
  b.checks.equal(grid.shape().front(), batch, "the grid has a batch of {} and the image one of {}");

  // The grid lists the last axis first.
  const Values coordinates = b.split(grid, -1, Shape(image.size(), 1));
  std::vector<Tap> taps = {{along_axis(b, b.iota(DType::i64, {batch}), 0, grid.rank()), b.scalar(1, grid.dtype())}};
  for (size_t axis = 0; axis < image.size(); ++axis) {
    const Value size = b.size_value(image[axis], DType::i64);
    std::vector<Tap> combined;
    for (const Tap& inner : taps_along_axis(b, coordinates[image.size() - 1 - axis], image[axis], sampling)) {
      for (const Tap& outer : taps) {
        combined.push_back({b.add(b.mul(outer.pixel, size), inner.pixel), b.mul(outer.weight, inner.weight)});
      }
    }
    taps = std::move(combined);
  }

  const Value pixels = b.reshape(x, {batch * element_count(image), x.shape().back()});
  Value sum;
  for (const Tap& tap : taps) {
    const Value part = b.mul(b.gather(pixels, b.squeeze(tap.pixel, {-1}), 0), b.cast(tap.weight, x.dtype()));
    sum = sum ? b.add(sum, part) : part;
  }
  return {b.move_axis(sum, -1, 1)};
}

constexpr auto rows = std::to_array<OnnxOp>({
    {"GridSample", grid_sample},
});

}  // namespace

OnnxOps grid_sample_ops() { return rows; }

}  // namespace ingot::onnx
