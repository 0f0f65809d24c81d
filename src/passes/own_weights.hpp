#pragma once

#include "ir/graph.hpp"

namespace ingot {

/// Copies the weights that still lie in the model's mapped files. Otherwise exporting the model again, to the same
/// path, would change the answers of an engine that is already built.
Graph with_own_weights(const Graph& graph);

}  // namespace ingot
