#include "passes/unobserved_state.hpp"

#include <algorithm>
#include <set>

#include "ops/effects.hpp"
#include "passes/rewrite.hpp"
#include "passes/trim_regions.hpp"

namespace ingot {
namespace {

using Keys = std::set<std::string>;

/// The graph without the `Access` ops of any other key.
template <class Access>
Graph keeping(const Graph& old, const Keys& keys) {
  Graph graph;
  ValueMap mapped;
  for (const auto& node : old.nodes()) {
    const auto* access = node->op.as<Access>();
    if (!access || keys.contains(access->key)) mapped.copy(*node, mapped(node->inputs), graph);
  }
  graph.outputs = mapped(old.outputs);
  graph.remove_dead_nodes();
  for (bool changed = true; std::exchange(changed, false);) graph = trim_regions(graph, changed);
  return graph;
}

/// State whose size changes counts, since the size may be used without it.
Keys keys_read(const Graph& graph) {
  const auto read = values_read(graph);
  Keys keys;
  for (const auto& node : graph.nodes()) {
    const auto* state = node->op.as<ReadState>();
    if (state && (read.contains(node->result()) || !state->defines.empty())) keys.insert(state->key);
  }
  return keys;
}

}  // namespace

Graph drop_unobserved_state(Graph graph) {
  if (std::ranges::none_of(graph.nodes(), [](const auto& node) { return node->op.template is<ReadState>(); }))
    return graph;
  // What goes into observed state is observed too.
  for (Keys observed;;) {
    const Graph trial = keeping<WriteState>(graph, observed);
    const Keys read = keys_read(trial);
    if (std::ranges::includes(observed, read)) return keeping<ReadState>(trial, observed);
    observed.insert(read.begin(), read.end());
  }
}

}  // namespace ingot
