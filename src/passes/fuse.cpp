#include "passes/fuse.hpp"

#include <algorithm>
#include <unordered_map>

#include "ops/builder.hpp"
#include "ops/elementwise.hpp"
#include "ops/movement.hpp"
#include "ops/regions.hpp"
#include "passes/storage.hpp"

namespace ingot {
namespace {

Value append(Graph& graph, const Op& op, Values inputs, const std::string& source) {
  Checks checks{.source = source, .pending = {}};
  return graph.append(op, std::move(inputs), checks).result();
}

Value storage_of(Value value) { return value.made_by<Reshape>() ? storage_of(value.operand(0)) : value; }

/// Copies into a region everything between one stored result and the stored tensors that it reads.
class BodyMaker {
 public:
  BodyMaker(const std::unordered_map<Value, Value>& in_memory, const FusionPolicy& policy)
      : in_memory_(in_memory), policy_(policy) {}

  Value fuse_into(Graph& outer, const Node& root) && {
    body_.outputs = {copy(root)};
    const Node* anchor = anchor_of(body_);
    const std::string source = anchor ? anchor->source : root.source;
    return append(outer, Fused{std::make_shared<const Graph>(std::move(body_))}, arguments_, source);
  }

 private:
  Value copy(const Node& node) {
    Values inputs;
    for (size_t i = 0; i < node.inputs.size(); ++i) {
      const Value input = node.inputs[i];
      const auto* map = node.op.as<Map>();
      const bool is_scale =
          policy_.passes_scales && map && (map->fn == Fn::mul || map->fn == Fn::div) && is_float(input.dtype());
      const bool is_literal = scalar_of(input) && !is_scale && !needs_stored_operand(node, i, policy_);
      inputs.push_back(in_memory_.contains(input) && !is_literal ? parameter_for(input) : inlined(input));
    }
    return append(body_, node.op, inputs, node.source);
  }

  Value inlined(Value value) {
    if (!copies_.contains(value)) copies_.emplace(value, copy(*value.node));
    return copies_.at(value);
  }

  Value parameter_for(Value value) {
    const Value argument = in_memory_.at(value);
    const auto place = std::ranges::find(arguments_, argument) - arguments_.begin();
    if (place == std::ssize(arguments_)) {
      arguments_.push_back(argument);
      body_.add_parameter(value.type());
    }
    return body_.parameters()[place];
  }

  const std::unordered_map<Value, Value>& in_memory_;
  const FusionPolicy& policy_;
  Graph body_;
  Values arguments_;
  std::unordered_map<Value, Value> copies_;
};

Value copy_step(Graph& graph, Value value) {
  Graph body;
  body.outputs = {body.add_parameter(value.type())};
  return append(graph, Fused{std::make_shared<const Graph>(std::move(body))}, {value}, value.node->source);
}

}  // namespace

Graph fuse(const Graph& graph, const FusionPolicy& policy) {
  const auto stored = choose_stored(graph, policy);
  Graph fused;
  std::unordered_map<Value, Value> in_memory;
  for (const auto& node : graph.nodes()) {
    const Value result = node->result();
    if (node->op.is<Parameter>()) {
      in_memory[result] = fused.add_parameter(result.type());
    } else if (constant_of(result) || (node->op.is<Reshape>() && in_memory.contains(node->inputs[0]))) {
      Values inputs;
      for (const Value& input : node->inputs) inputs.push_back(in_memory.at(input));
      in_memory[result] = append(fused, node->op, inputs, node->source);
    } else if (stored.contains(node.get())) {
      const Value step = BodyMaker(in_memory, policy).fuse_into(fused, *node);
      in_memory[result] = step;
    }
  }
  std::unordered_set<Value> taken;
  for (const Value& output : graph.outputs) {
    const Value value = in_memory.at(output);
    const bool has_own_storage = storage_of(value).made_by<Fused>() && taken.insert(storage_of(value)).second;
    fused.outputs.push_back(has_own_storage ? value : copy_step(fused, value));
  }
  fused.remove_dead_nodes();
  return fused;
}

const Node* anchor_of(const Graph& body) {
  const auto found = std::ranges::find_if(body.nodes(), [](const auto& node) { return is_anchor(*node); });
  return found == body.nodes().end() ? nullptr : found->get();
}

std::vector<size_t> operand_parameters(const Graph& body) {
  std::vector<size_t> places;
  for (const Value& operand : anchor_of(body)->inputs) {
    places.push_back(std::ranges::find(body.parameters(), operand) - body.parameters().begin());
  }
  return places;
}

}  // namespace ingot
