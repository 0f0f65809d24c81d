#include "backend/cuda/rewrites.hpp"

#include <algorithm>
#include <array>

#include "backend/cuda/codegen/attention.hpp"
#include "ops/attention.hpp"
#include "ops/movement.hpp"
#include "ops/window.hpp"
#include "passes/rules.hpp"

namespace ingot::cuda {
namespace {

std::optional<Value> expand_unusual_attention(Builder& b, const Match& m) {
  return m.op.is<Attention>() && !fits_attention_kernel(m.inputs) ? expand_attention(b, m) : std::nullopt;
}

/// A loop's threads run along the channels, so the filters of a depthwise convolution are stored channels-last.
Graph with_filters_channels_last(const Graph& old) {
  Graph graph;
  Builder b(graph, Builder::Role::pass);
  ValueMap mapped;
  for (const auto& node : old.nodes()) {
    b.checks = {.source = node->source, .pending = {}};
    Values inputs = mapped(node->inputs);
    if (node->op.is<Conv>() && !runs_as_gemm(*node) && constant_of(inputs[1])) {
      Ints perm = first_integers(inputs[1].rank());
      std::ranges::rotate(perm, perm.begin() + 1);
      inputs[1] = graph.append(Transpose{inverse_permutation(perm)}, {b.transpose(inputs[1], perm)}, b.checks).result();
    }
    mapped.copy(*node, inputs, graph);
  }
  graph.outputs = mapped(old.outputs);
  graph.remove_dead_nodes();
  return graph;
}

}  // namespace

Graph rewrite_for_gpu(const Graph& graph) {
  bool changed = false;
  return with_filters_channels_last(
      rewrite(graph, std::to_array<Rule>({interleave_phases, expand_unusual_attention}), changed));
}

}  // namespace ingot::cuda
