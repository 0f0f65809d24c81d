#include "ir/graph.hpp"

#include <algorithm>
#include <memory_resource>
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
  std::pmr::monotonic_buffer_resource arena;
  std::pmr::unordered_set<const Node*> live(nodes_.size(), &arena);
  for (const Value& value : outputs) live.insert(value.node);
  for (const Value& value : parameters_) live.insert(value.node);
  const bool has_definitions =
      std::ranges::any_of(nodes_, [](const auto& node) { return !node->op.defines().empty(); });
  std::unordered_set<std::string> symbols;
  const auto is_mentioned = [&](const Dim& symbol) { return symbols.contains(symbol.text()); };
  for (auto node = nodes_.rbegin(); node != nodes_.rend(); ++node) {
    const Op& op = (*node)->op;
    if (!live.contains(node->get()) && !has_effect(op) && std::ranges::none_of(op.defines(), is_mentioned)) continue;
    live.insert(node->get());
    if (has_definitions) for_each_symbol(op, [&](const Atom& symbol) { symbols.insert(symbol.text); });
    for (const Value& input : (*node)->inputs) live.insert(input.node);
  }
  std::erase_if(nodes_, [&](const auto& node) { return !live.contains(node.get()); });
}

std::vector<Region> regions_of(const Op& op) {
  std::vector<Region> regions;
  for (const Field& field : op.fields()) {
    if (auto* const* region = std::get_if<Region*>(&field.value)) regions.push_back(**region);
  }
  return regions;
}

bool has_effect(const Op& op) {
  if (op.nature() != Nature::interpreted) return op.nature() == Nature::effect;
  return std::ranges::any_of(regions_of(op), [](const Region& region) {
    return std::ranges::any_of(region->nodes(), [](const auto& node) { return has_effect(node->op); });
  });
}

void for_each_symbol(const Op& op, const std::function<void(const Atom&)>& visit) {
  for (const Field& field : op.fields()) {
    if (auto* const* sizes = std::get_if<Shape*>(&field.value)) {
      for (const Dim& size : **sizes) size.for_each_symbol(visit);
    } else if (auto* const* region = std::get_if<Region*>(&field.value)) {
      for (const auto& node : (**region)->nodes()) for_each_symbol(node->op, visit);
    }
  }
}

Types types_of(const Values& values) {
  Types types;
  types.reserve(values.size());
  for (const Value& value : values) types.push_back(value.type());
  return types;
}

}  // namespace ingot
