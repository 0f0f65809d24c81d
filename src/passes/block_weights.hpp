#pragma once

#include "ir/graph.hpp"

namespace ingot {

/// Regions included.
bool has_block_weights(const Graph& graph);

/// With plain constants in their place, as a GPU and every precision but fp32 need.
Graph expand_block_weights(const Graph& graph);

}  // namespace ingot
