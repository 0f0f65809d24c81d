#include "precision/layers.hpp"

#include <algorithm>
#include <ranges>

#include "backend/common/operand_roles.hpp"
#include "ops/elementwise.hpp"
#include "ops/matmul.hpp"
#include "ops/movement.hpp"
#include "ops/window.hpp"
#include "passes/storage.hpp"

namespace ingot::precision {
namespace {

double typical(const Dim& size, const Bindings& sizes) {
  constexpr int64_t guess = 32;
  Bindings all;
  size.for_each_symbol([&](const Atom& symbol) {
    const auto found = sizes.find(symbol.text);
    all[symbol.text] = found != sizes.end() ? found->second : std::clamp(guess, symbol.bounds.low, symbol.bounds.high);
  });
  return static_cast<double>(std::max<int64_t>(size.evaluate(all), 0));
}

double typical_count(std::span<const Dim> shape, const Bindings& sizes) {
  double count = 1;
  for (const Dim& size : shape) count *= typical(size, sizes);
  return count;
}

}  // namespace

void for_each_graph(const Graph& graph, const std::function<void(const Graph&)>& visit) {
  visit(graph);
  for (const auto& node : graph.nodes()) {
    for (const Region& region : regions_of(node->op)) for_each_graph(*region, visit);
  }
}

void for_each_node(const Graph& graph, const std::function<void(const Node&)>& visit) {
  for_each_graph(graph, [&](const Graph& part) {
    for (const auto& node : part.nodes()) visit(*node);
  });
}

bool is_elementwise(const Node& node) { return node.op.is<Map>() || node.op.is<Cast>(); }

bool is_movement(const Node& node) {
  const Op& op = node.op;
  return op.is<Reshape>() || op.is<Transpose>() || op.is<Broadcast>() || op.is<Slice>() || op.is<Concat>() ||
         op.is<Pad>() || op.is<Gather>();
}

bool widens(const Node& node) {
  if (const auto* conv = node.op.as<Conv>()) return conv->widens;
  return node.op.is<MatMul>() && node.op.as<MatMul>()->widens;
}

std::unordered_set<const Node*> nodes_after_products(const Graph& graph) {
  std::unordered_set<const Node*> after;
  for (const auto& node : graph.nodes()) {
    if (is_product(*node) || std::ranges::any_of(node->inputs, [&](Value x) { return after.contains(x.node); }))
      after.insert(node.get());
  }
  return after;
}

std::unordered_set<const Node*> nodes_before(const Graph& graph, const std::function<bool(const Node&)>& test) {
  std::unordered_set<const Node*> before;
  for (const auto& node : graph.nodes() | std::views::reverse) {
    if (!before.contains(node.get()) && !test(*node)) continue;
    for (const Value& input : node->inputs) before.insert(input.node);
  }
  return before;
}

std::unordered_set<const Node*> stored_nodes(const Graph& graph) {
  return choose_stored(graph, {[](const Node& /*anchor*/, size_t /*index*/) { return false; }});
}

double multiply_adds(const Node& product, const Bindings& sizes) {
  const Shape& left = product.inputs[0].shape();
  const Shape& right = product.inputs[1].shape();
  const double results = typical_count(product.types.front().shape, sizes);
  if (product.op.is<MatMul>()) return results * typical(left.back(), sizes);
  if (const auto* conv = product.op.as<Conv>()) {
    return results * typical_count(std::span(right).subspan(1), sizes) /
           static_cast<double>(element_count(conv->spacing));
  }
  const Dim& keys = right[1];
  return (typical_count(left, sizes) + results) * typical(keys, sizes);
}

std::vector<Layer> list_layers(const Graph& graph, const Bindings& sizes) {
  std::vector<Layer> layers;
  std::map<std::string, size_t> places;
  std::unordered_map<const Node*, size_t> owners;
  for_each_node(graph, [&](const Node& node) {
    std::optional<size_t> owner;
    if (is_product(node)) {
      owner = places.try_emplace(node.source, layers.size()).first->second;
      if (owner == layers.size()) layers.push_back({node.source});
      layers[*owner].multiply_adds += multiply_adds(node, sizes);
    } else {
      for (const Value& input : node.inputs) {
        if (const auto found = owners.find(input.node); found != owners.end())
          owner = std::max(owner.value_or(0), found->second);
      }
    }
    if (!owner) return;
    owners[&node] = *owner;
    layers[*owner].members.insert(node.source);
  });
  // A transpose of a product's operand can bear the product's name, which must not tie the two layers together.
  for (Layer& layer : layers)
    std::erase_if(layer.members,
                  [&](const std::string& name) { return name != layer.source && places.contains(name); });
  return layers;
}

double total_multiply_adds(std::span<const Layer> layers) {
  double total = 0;
  for (const Layer& layer : layers) total += layer.multiply_adds;
  return std::max(total, 1.0);
}

}  // namespace ingot::precision
