// Models that were quantized elsewhere and spell it in floats, as Q/DQ and fake quantization do.
#pragma once

#include "precision/layers.hpp"

namespace ingot::precision {

/// Whether the model itself rounded `x` to 8 bits, with one constant scale and zero point.
bool has_own_scale(Value x);

/// Says of a product whose input has its own scale, and whose weights lie on no 8-bit grid, whether to round them.
using RoundsWeights = std::function<bool(const Node& product)>;

/// Turns each product of dequantized operands into a widening product of their codes. Unless weights are rounded, that
/// computes the same, with exact sums.
Graph with_widening_products(Graph graph, const RoundsWeights& rounds_weights = {});

}  // namespace ingot::precision
