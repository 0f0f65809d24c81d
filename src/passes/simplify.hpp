#pragma once

#include "base/progress.hpp"
#include "ir/graph.hpp"

namespace ingot {

/// Rewrites an imported graph into the canonical form that engine files hold: arithmetic on half types widened, batch
/// norms folded, transposes cancelled, repeats merged, attention and other norms recognised. Inputs, outputs and checks
/// keep their meaning.
Graph simplify(const Graph& graph, const Progress& progress = {});

}  // namespace ingot
