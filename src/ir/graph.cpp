#include "ir/graph.hpp"

#include <unordered_set>

namespace ingot {

Value Graph::add_parameter(Type type) {
  Checks none;
  return parameters_.emplace_back(append(Parameter{std::move(type)}, {}, none).result());
}

const Node& Graph::append(Op op, Values inputs, Checks& checks) {
  Types types = op.infer({types_of(inputs), checks});
  for (const Type& type : types) {
    require(type.rank() <= max_rank, "a tensor has {} axes, and the limit is {}", type.rank(), max_rank);
    for (const Dim& size : type.shape) require(size.constant().value_or(0) >= 0, "{} has a negative size", type);
  }
  return *nodes_.emplace_back(
      std::make_unique<const Node>(Node{std::move(op), std::move(inputs), std::move(types), checks.source}));
}

void Graph::remove_dead_nodes() {
  std::unordered_set<const Node*> live;
  for (const Value& value : outputs) live.insert(value.node);
  for (const Value& value : parameters_) live.insert(value.node);
  for (auto node = nodes_.rbegin(); node != nodes_.rend(); ++node) {
    if (!live.contains(node->get())) continue;
    for (const Value& input : (*node)->inputs) live.insert(input.node);
  }
  std::erase_if(nodes_, [&](const auto& node) { return !live.contains(node.get()); });
}

Types types_of(const Values& values) {
  Types types;
  types.reserve(values.size());
  for (const Value& value : values) types.push_back(value.type());
  return types;
}

}  // namespace ingot
