// Constant folding has multiplied a quantized model's weights by their scales, and perhaps by a batch norm's. The codes
// can be read back from what is left.
#pragma once

#include "precision/weights.hpp"

namespace ingot::precision {

/// weight = (code - zero point) * scale, with both for each output.
struct WeightGrid {
  QuantizedWeights weights;
  std::vector<std::int32_t> zero_points = {};  ///< Empty means 0.
};

/// Nothing unless codes of `dtype`, int8 or f8e4m3, give the weights to within float32's rounding.
std::optional<WeightGrid> find_grid(const Weights& weights, DType dtype);

}  // namespace ingot::precision
