#pragma once

#include "ir/graph.hpp"

namespace ingot {

/// Drops the results of branches, and the state of loops, that nothing needs, and merges state that is always equal.
/// Exporters leave both behind: Keras counts each loop's turns twice. Sets `changed` if it finds any.
Graph trim_regions(const Graph& graph, bool& changed);

}  // namespace ingot
