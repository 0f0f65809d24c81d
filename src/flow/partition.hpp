#pragma once

#include "ops/regions.hpp"

namespace ingot::flow {

/// Kernel ops that one backend compiles together. All its sizes are known when it starts.
struct Segment {
  static constexpr std::string_view name = "segment";
  Fused kernels;
  bool on_gpu = false;
  Fields fields() { return {{"on_gpu", &on_gpu}, {"body", &kernels.body}}; }
  Types infer(const Inference& in) const { return kernels.infer(in); }
  Tensors evaluate(const Evaluation& in) const { return kernels.evaluate(in); }
};

/// Whether a backend can take the whole graph as it is.
bool has_only_kernels(const Graph& graph);

/// Gathers the kernel ops, in regions too, into as few segments as the waits for data allow. What stays outside them is
/// interpreted: control flow, strings, lists, sizes, and the constants and reshapes that those read.
Graph partition(const Graph& graph, bool has_gpu);

}  // namespace ingot::flow
