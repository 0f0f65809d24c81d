#pragma once

#include "ir/graph.hpp"

namespace ingot::inspection {

/// Whether the node is the cast that ends a quantization to 8 bits.
bool quantizes(const Node& node);

/// The code that stands for 0 in the result of such a node. It is 0 unless it is one constant.
double zero_point_of(const Node& cast);

/// The graph with the codes of its quantized activations left as the floats that they were rounded from. Its weights,
/// scales and clamps are the same. An effect that reads codes gets those floats.
Graph with_unrounded_codes(const Graph& graph);

}  // namespace ingot::inspection
