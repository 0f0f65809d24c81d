// Where Resize and Upsample sample their input. Nearest-neighbour ties depend on rounding, so the arithmetic is in
// float32 and in the order of the standard's formulas.
#pragma once

#include "import/onnx/node.hpp"

namespace ingot::onnx {

enum class Coordinates : std::uint8_t {
  half_pixel,
  half_pixel_symmetric,
  pytorch_half_pixel,
  align_corners,
  asymmetric,
  tf_half_pixel_for_nn,
  tf_crop_and_resize,
};

struct ResizedAxis {
  int64_t axis = 0;
  Dim input;
  Dim output;
  Value scale;  ///< A float32 scalar. A given scale is kept, though the output size is rounded.
  /// The region that tf_crop_and_resize samples, as float32 fractions of the axis. Null for the whole axis.
  Value start = {};
  Value end = {};
};

std::vector<ResizedAxis> resize_by_scales(Builder& b, Value x, const Ints& axes, Value scales);
/// Reads the node's keep_aspect_ratio_policy.
std::vector<ResizedAxis> resize_to_sizes(Builder& b, OnnxNode& n, Value x, const Ints& axes, Value sizes);

/// Refuses a given scale that makes the length fractional, as soon as the sizes are known.
void require_whole_length(Builder& b, const ResizedAxis& resized);

/// The input coordinate of each output element.
Value sample_places(Builder& b, const ResizedAxis& resized, Coordinates coordinates);

}  // namespace ingot::onnx
