// Ops in which another tensor says where each output pixel reads the image.
#include "import/onnx/rows/run_time_sizes.hpp"
#include "import/onnx/rows/taps.hpp"
#include "import/onnx/rows/windows.hpp"
#include "import/onnx/table.hpp"
#include "ops/elementwise.hpp"
#include "ops/resize.hpp"

namespace ingot::onnx {
namespace {

enum class Kernel : std::uint8_t { nearest, linear, cubic };
enum class Outside : std::uint8_t { zeros, border, reflection };

struct Sampling {
  Kernel kernel;
  Outside outside;
  bool align_corners;
};

/// `coordinate` runs from -1 to 1 along the axis.
Taps taps_along_axis(const Expr& coordinate, const Dim& length, const Sampling& sampling) {
  Builder& b = coordinate.builder();
  const Expr size = size_expr(b, length, coordinate.dtype());
  const double edge = sampling.align_corners ? 0 : -0.5;
  const Expr extent = sampling.align_corners ? size - 1 : size;
  const auto brought_inside = [&](Expr place) {
    if (sampling.outside == Outside::reflection) {
      const Expr period = max(extent * 2, 1);
      const Expr offset = (place - edge) % period;
      place = min(offset, period - offset) + edge;
    }
    return sampling.outside == Outside::zeros ? place : clamp(place, 0, size - 1);
  };
  const Expr place = (coordinate + 1) * 0.5 * extent + edge;
  if (sampling.kernel == Kernel::nearest) return {tap_at(rint(brought_inside(place)), length, 1)};
  if (sampling.kernel == Kernel::linear) return linear_taps(brought_inside(place), length);
  Taps taps;
  for (const int offset : {-1, 0, 1, 2}) {
    const Expr whole = floor(place) + offset;
    const Value weight = keys_weight(b, abs(place - whole), offset == 0 || offset == 1, Cubic().a);
    taps.push_back(tap_at(brought_inside(whole), length, {b, weight}));
  }
  return taps;
}

Values grid_sample(Builder& b, OnnxNode& n) {
  using enum Kernel;
  const Sampling sampling{
      n.choice<Kernel>(
          "mode",
          {{"linear", linear}, {"bilinear", linear}, {"nearest", nearest}, {"cubic", cubic}, {"bicubic", cubic}}),
      n.choice<Outside>("padding_mode",
                        {{"zeros", Outside::zeros}, {"border", Outside::border}, {"reflection", Outside::reflection}}),
      n.flag("align_corners")};
  const Value x = channels_last(b, n.input(0));
  const Value grid = b.cast(n.input(1), arithmetic_dtype(n.input(1).dtype()));
  const Shape image = spatial_shape(x);
  require(grid.rank() == x.rank(), "the grid {} does not fit {}", grid.type(), n.input(0).type());
  const Dim& batch = x.shape().front();
  b.checks.equal(grid.shape().front(), batch, "the grid has a batch of {} and the image one of {}");

  // The grid lists the last axis first.
  const Values coordinates = b.split(grid, -1, Shape(image.size(), 1));
  std::vector<Taps> taps;
  for (size_t axis = 0; axis < image.size(); ++axis) {
    taps.push_back(taps_along_axis({b, b.squeeze(coordinates[image.size() - 1 - axis], {-1})}, image[axis], sampling));
  }
  return {channels_first(b, blend(x, counting(b, DType::i64, batch, image.size()), taps))};
}

Values affine_grid(Builder& b, OnnxNode& n) {
  const Value given = n.input(0);
  const Expr theta(b, b.cast(given, arithmetic_dtype(given.dtype())));
  const Shape sizes = counts_of(b, n.input(1));
  const int64_t rank = std::ssize(sizes) - 2;
  require(rank > 0 && given.rank() == 3, "the matrices {} do not fit {} sizes", given.type(), sizes.size());
  b.checks.equal(theta.shape()[2], rank + 1, "the matrices have {} columns but need {}");
  Shape spread(rank + 2, 1);
  spread.front() = theta.shape()[0];
  spread.back() = rank;
  // The last column is the shift, and the first goes with the last axis.
  Expr grid = theta.part(2, rank).reshaped(spread);
  for (int64_t column = 0; column < rank; ++column) {
    const Dim& length = sizes[sizes.size() - 1 - column];
    const Expr twice = counting(b, theta.dtype(), length, column + 1) * 2;
    const Expr coordinate = n.flag("align_corners") ? twice / size_expr(b, max(length - 1, 1), theta.dtype())
                                                    : (twice + 1) / size_expr(b, length, theta.dtype());
    grid = grid + (coordinate - 1) * theta.part(2, column).reshaped(spread);
  }
  return {grid.to(given.dtype())};
}

/// [batch, outputs, taps, offset groups, channels of one]: the pixels under the shifted taps of each window.
Expr deformed_windows(Builder& b, OnnxNode& n, Value x, const Window& window) {
  const int64_t groups = n.integer("offset_group", 1);
  require(groups > 0, "there must be at least one group of offsets, not {}", groups);
  const Dim& batch = x.shape().front();
  const Shape image = spatial_shape(x);
  const int64_t rank = std::ssize(image);
  const Dim outputs = element_count(window.output);
  const Dim tap_count = element_count(window.kernel);
  const auto by_tap = [&](Value given, int64_t each) {
    const Value grouped =
        b.reshape(b.cast(given, arithmetic_dtype(x.dtype())), {batch, groups, tap_count, each, outputs});
    return Expr(b, b.transpose(grouped, {0, 4, 2, 1, 3}));
  };
  const Expr offsets = by_tap(n.input(2), rank);
  const auto steps = [&](const Shape& shape, int64_t axis, int64_t step) {
    return Expr(b, b.iota(offsets.dtype(), shape, axis)) * static_cast<double>(step);
  };
  std::vector<Taps> taps;
  for (int64_t axis = 0; axis < rank; ++axis) {
    const Expr place = steps(window.output, axis, window.strides[axis]).reshaped({outputs, 1, 1}) +
                       steps(to_shape(window.kernel), axis, window.dilations[axis]).reshaped({tap_count, 1}) -
                       size_expr(b, window.pads[axis], offsets.dtype());
    taps.push_back(linear_taps(place + Expr(b, b.squeeze(offsets.part(4, axis), {4})), image[axis]));
  }
  Shape split = x.shape();
  split.back() = groups;
  split.push_back(x.shape().back() / groups);
  Shape merged = x.shape();
  merged.front() = batch * groups;
  merged.back() = split.back();
  const Value images = b.reshape(b.move_axis(b.reshape(x, split), -2, 1), merged);
  const Expr pixels = blend(images, counting(b, DType::i64, batch * groups).reshaped({batch, 1, 1, groups}), taps);
  const Value mask = n.optional_input(4);
  return mask ? pixels * by_tap(mask, 1).to(x.dtype()) : pixels;
}

Values deformable_conv(Builder& b, OnnxNode& n) {
  const Value x = channels_last(b, n.input(0));
  const Value filter = filter_of(b, n, n.input(1));
  const Conv conv = convolution_of(n, x, filter);
  const Dim taps = element_count(conv.window.kernel);
  const Dim outputs = element_count(conv.window.output);
  // With the taps of each window laid out along an axis, what remains is an ordinary convolution over that axis.
  const Expr columns = deformed_windows(b, n, x, conv.window).reshaped({x.shape()[0], outputs, taps, x.shape().back()});
  const Value row = b.reshape(filter, {filter.shape().front(), 1, taps, filter.shape().back()});
  Shape shape = conv.window.output;
  shape.insert(shape.begin(), x.shape()[0]);
  shape.push_back(filter.shape().front());
  const Value y = b.reshape(convolution(b, columns, row, conv.groups, {}), shape);
  const Value bias = n.optional_input(3);
  return {channels_first(b, bias ? b.add(y, bias) : y)};
}

constexpr auto rows = std::to_array<OnnxOp>({
    {"AffineGrid", affine_grid},
    {"DeformConv", deformable_conv},
    {"GridSample", grid_sample},
    {"com.microsoft.GridSample", grid_sample},
});

}  // namespace

OnnxOps grid_sample_ops() { return rows; }

}  // namespace ingot::onnx
