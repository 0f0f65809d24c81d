#include "ops/elementwise.hpp"
#include "ops/matmul.hpp"
#include "ops/window.hpp"
#include "passes/rules.hpp"

namespace ingot {
namespace {

/// Lists, state and the host's ops name their types in fields, and a widening product is defined by its operands'.
bool keeps_operand_types(const Op& op) {
  if (const auto* conv = op.as<Conv>()) return conv->widens;
  if (const auto* product = op.as<MatMul>()) return product->widens;
  return op.nature() != Nature::kernel && regions_of(op).empty();
}

Graph widen(const Graph& old, bool keeps_signature) {
  Graph graph;
  Builder b(graph, Builder::Role::pass);
  ValueMap mapped;
  for (const auto& node : old.nodes()) {
    b.checks = {.source = node->source, .pending = {}};
    Values results;
    if (const auto* parameter = node->op.as<Parameter>()) {
      const auto& [dtype, shape] = parameter->type;
      results = {b.parameter({keeps_signature ? dtype : arithmetic_dtype(dtype), shape})};
    } else if (keeps_operand_types(node->op)) {
      Values inputs = mapped(node->inputs);
      for (size_t i = 0; i < inputs.size(); ++i) inputs[i] = b.cast(inputs[i], node->inputs[i].dtype());
      results = b.emit_all(node->op, inputs);
    } else {
      results =
          b.emit_all(with_regions(node->op, [](const Graph& g) { return widen(g, false); }), mapped(node->inputs));
    }
    for (size_t i = 0; i < results.size(); ++i) {
      mapped[node->result(i)] = b.cast(results[i], arithmetic_dtype(results[i].dtype()));
    }
  }
  graph.outputs = mapped(old.outputs);
  for (size_t i = 0; keeps_signature && i < old.outputs.size(); ++i) {
    graph.outputs[i] = b.cast(graph.outputs[i], old.outputs[i].dtype());
  }
  graph.remove_dead_nodes();
  return graph;
}

}  // namespace

Graph widen_halves(const Graph& graph) { return widen(graph, true); }

}  // namespace ingot
