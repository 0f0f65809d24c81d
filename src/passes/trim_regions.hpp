#pragma once

#include <unordered_set>

#include "ir/graph.hpp"

namespace ingot {

/// The graph's outputs, and the inputs of its nodes.
std::unordered_set<Value> values_read(const Graph& graph);

/// Drops the results of branches, and the state of loops, that nothing needs, and merges state that is always equal.
/// Exporters leave both behind: Keras counts each loop's turns twice. Sets `changed` if it finds any.
Graph trim_regions(const Graph& graph, bool& changed);

}  // namespace ingot
