#include "passes/block_weights.hpp"

#include <algorithm>

#include "ops/block_weights.hpp"
#include "passes/rewrite.hpp"

namespace ingot {

bool has_block_weights(const Graph& graph) {
  return std::ranges::any_of(graph.nodes(), [](const std::unique_ptr<const Node>& node) {
    return node->op.is<BlockWeights>() ||
           std::ranges::any_of(regions_of(node->op), [](const Region& region) { return has_block_weights(*region); });
  });
}

Graph expand_block_weights(const Graph& graph) {
  const Rule expand = [](Builder& b, const Match& m) -> std::optional<Value> {
    if (!m.op.is<BlockWeights>()) return std::nullopt;
    return b.constant(m.op.evaluate({{}, {&m.type, 1}, {}}).front());
  };
  bool changed = false;
  return rewrite(graph, {&expand, 1}, changed);
}

}  // namespace ingot
