#include "import/onnx/prune.hpp"

#include <algorithm>

#include "import/onnx/table.hpp"

namespace ingot::onnx {
namespace {

/// The node's inputs, and the outer names that its subgraphs use.
Names names_read_by(const NodeProto& node) {
  Names names = node.inputs;
  for (const GraphProto* subgraph : subgraphs_of(node)) {
    std::ranges::copy(prune(*subgraph).free, std::back_inserter(names));
  }
  return names;
}

std::map<Name, const NodeProto*> producers_in(const GraphProto& graph) {
  std::map<Name, const NodeProto*> producers;
  for (const NodeProto& node : graph.nodes) {
    for (const Name output : node.outputs) {
      if (output.empty() || producers.emplace(output, &node).second) continue;
      throw Error({.where = source_of(node),
                   .cause = format("its output '{}' is also the output of another node", printable(output)),
                   .fix = "give every tensor a name of its own"});
    }
  }
  return producers;
}

/// Counts the nodes that a graph has once its functions are written out.
class Expansion {
 public:
  explicit Expansion(const ModelProto& model) : model_(&model) {}

  size_t size_of(const std::vector<const NodeProto*>& nodes, int depth) {
    constexpr size_t max_nodes = size_t{1} << 22U;
    require(depth <= max_nesting, "functions and subgraphs nest more than {} deep", max_nesting);
    size_t size = 0;
    for (const NodeProto* node : nodes) {
      size += 1 + located(source_of(*node), [&] { return size_inside(*node, depth); });
      require(size <= max_nodes, "its functions and loops come to more than {} nodes", max_nodes);
    }
    return size;
  }

 private:
  size_t size_inside(const NodeProto& node, int depth) {
    size_t size = 0;
    for (const GraphProto* graph : subgraphs_of(node)) size += size_of(prune(*graph).nodes, depth + 1);
    // The work of importing nested loops doubles at each level.
    if (node.op_type != "If") size *= 2;
    const FunctionProto* function = model_->function_called_by(node);
    if (!function) return size;
    const auto [known, is_new] = sizes_.try_emplace(function);
    if (is_new) known->second = size_of(prune(function->body).nodes, depth + 1);
    if (known->second.has_value()) return size + known->second.value();
    throw Error(
        {.cause = "its function calls itself", .fix = "export the model with a Loop in place of the recursion"});
  }

  const ModelProto* model_;
  std::map<const FunctionProto*, std::optional<size_t>> sizes_;  ///< None while it is being counted.
};

}  // namespace

PrunedGraph prune(const GraphProto& graph, const Names& outputs, const Names& fed) {
  const auto producers = producers_in(graph);
  PrunedGraph pruned;
  std::map<const NodeProto*, bool> is_placed;

  // Depth first, on a stack of our own: a chain of nodes can be longer than the call stack is deep.
  struct Visit {
    const NodeProto* node;
    Names unvisited;
  };
  std::vector<Visit> stack = {{nullptr, {outputs.rbegin(), outputs.rend()}}};
  while (stack.size() > 1 || !stack.back().unvisited.empty()) {
    Visit& visit = stack.back();
    if (visit.unvisited.empty()) {
      is_placed[pruned.nodes.emplace_back(visit.node)] = true;
      stack.pop_back();
      continue;
    }
    const Name name = visit.unvisited.back();
    visit.unvisited.pop_back();
    if (name.empty()) continue;
    pruned.read.insert(name);
    if (std::ranges::count(fed, name) > 0) continue;
    const auto producer = producers.find(name);
    if (producer == producers.end()) {
      if (!graph.initializers.contains(name)) pruned.free.insert(name);
    } else if (const auto [state, is_new] = is_placed.emplace(producer->second, false); is_new) {
      const Names reads = names_read_by(*producer->second);
      stack.push_back({producer->second, {reads.rbegin(), reads.rend()}});
    } else if (!state->second) {
      throw Error({.where = source_of(*producer->second),
                   .cause = "it depends on its own output",
                   .fix = "export the model again: an ONNX graph has no cycles"});
    }
  }
  return pruned;
}

PrunedGraph prune(const GraphProto& graph) {
  Names inputs;
  for (const ValueInfo& input : graph.inputs) inputs.push_back(input.name);
  return prune(graph, graph.outputs, inputs);
}

std::vector<const NodeProto*> reachable_nodes(const ModelProto& model, const PrunedGraph& graph) {
  std::vector<const NodeProto*> nodes = graph.nodes;
  std::set<const GraphProto*> entered;
  for (size_t i = 0; i < nodes.size(); ++i) {
    const NodeProto& node = *nodes[i];
    std::vector<const GraphProto*> bodies = subgraphs_of(node);
    if (const FunctionProto* function = model.function_called_by(node)) bodies.push_back(&function->body);
    for (const GraphProto* body : bodies) {
      if (entered.insert(body).second) std::ranges::copy(prune(*body).nodes, std::back_inserter(nodes));
    }
  }
  return nodes;
}

void require_supported_ops(const ModelProto& model, const PrunedGraph& graph) {
  UnsupportedOps unsupported;
  for (const NodeProto* node : reachable_nodes(model, graph)) {
    if (!model.function_called_by(*node) && !has_row(*node)) unsupported.add(qualified_type_of(*node), label_of(*node));
  }
  unsupported.throw_if_any("ONNX");
  Expansion(model).size_of(graph.nodes, 0);
}

}  // namespace ingot::onnx
