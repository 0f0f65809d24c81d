#pragma once

#include <unordered_set>

#include "passes/fuse.hpp"

namespace ingot {

bool is_anchor(const Node& node);

/// Whether this operand of an anchor has to be a stored tensor.
bool needs_stored_operand(const Node& node, size_t index, const FusionPolicy& policy);

/// The nodes whose results are written to memory. Every other one is computed inside the steps that read it.
/// Parameters, constants and reshapes are never among them.
std::unordered_set<const Node*> choose_stored(const Graph& graph, const FusionPolicy& policy);

}  // namespace ingot
