#pragma once

#include "ir/graph.hpp"

namespace ingot::cuda {

/// Respells convolutions in the forms that suit the GPU's kernels.
Graph rewrite_for_gpu(const Graph& graph);

}  // namespace ingot::cuda
