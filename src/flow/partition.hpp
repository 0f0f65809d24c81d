#pragma once

#include "ops/regions.hpp"

namespace ingot::flow {

/// Kernel ops that one backend compiles together. All its sizes are known when it starts.
struct Segment : Fused {
  static constexpr std::string_view name = "segment";
  bool on_gpu = false;
  Fields fields() { return {{"on_gpu", &on_gpu}, {"body", &body}}; }
};

/// Whether a backend can take the whole graph as it is.
bool has_only_kernels(const Graph& graph);

/// Gathers the kernel ops, in regions too, into as few segments as the waits for data allow. What stays outside them is
/// interpreted: control flow, strings, lists, sizes, and the constants and reshapes that those read.
Graph partition(const Graph& graph, bool has_gpu);

}  // namespace ingot::flow
