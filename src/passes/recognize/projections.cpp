#include <algorithm>
#include <unordered_set>

#include "ops/attention.hpp"
#include "ops/matmul.hpp"
#include "ops/movement.hpp"
#include "ops/reduction.hpp"
#include "passes/recognize/patterns.hpp"
#include "passes/recognize/rules.hpp"

namespace ingot {
namespace {

/// Enough to see through a rotary embedding, a norm of the heads and a cache.
constexpr int max_depth = 12;

/// input @ weights + bias, where the bias may be null.
struct Projection {
  Value result;
  Value input;
  Value weights;
  Value bias;
};

using Siblings = std::vector<Projection>;

bool is_constant_of_axes(Value x, size_t count) {
  return constant_of(x) && element_count(std::span(x.shape()).first(x.rank() - count)) == 1;
}

class SiblingFinder {
 public:
  explicit SiblingFinder(const Graph& graph) : graph_(graph) {
    for (const auto& node : graph.nodes()) {
      for (const Value& input : node->inputs) users_[input].push_back(node->result());
    }
  }

  std::vector<Siblings> run() && {
    std::vector<Siblings> all;
    for (const auto& node : graph_.nodes()) {
      if (!node->op.is<Attention>()) continue;
      std::vector<Siblings> groups;
      for (const Value& operand : std::span(node->inputs).first(3)) collect(operand, 0, groups);
      std::ranges::copy_if(groups, std::back_inserter(all), [](const Siblings& group) { return group.size() > 1; });
    }
    return all;
  }

 private:
  /// Only one that views read: any other reader could have been its epilogue.
  std::optional<Projection> projection_of(Value x) const {
    const bool has_bias = applies(x, Fn::add) && x.rank() > 0 && is_constant_of_axes(x.operand(1), 1);
    const Value product = has_bias ? x.operand(0) : x;
    if (!product.made_by<MatMul>() || product.made_by<MatMul>()->widens || product.shape() != x.shape() ||
        !is_constant_of_axes(product.operand(1), 2) || (has_bias && users_.at(product).size() > 1) ||
        !std::ranges::all_of(users_.at(x), is_view)) {
      return std::nullopt;
    }
    return Projection{x, product.operand(0), product.operand(1), has_bias ? x.operand(1) : Value()};
  }

  void collect(Value x, int depth, std::vector<Siblings>& groups) {
    if (depth > max_depth || !visited_.insert(x).second) return;
    if (const auto projection = projection_of(x)) {
      const auto group = std::ranges::find(groups, projection->input, [](const Siblings& g) { return g[0].input; });
      (group == groups.end() ? groups.emplace_back() : *group).push_back(*projection);
    } else if (is_view(x) || x.made_by<Map>() || x.made_by<Cast>() || x.made_by<Concat>() || x.made_by<Normalize>()) {
      for (const Value& input : x.node->inputs) collect(input, depth + 1, groups);
    }
  }

  const Graph& graph_;
  std::unordered_map<Value, Values> users_;
  std::unordered_set<Value> visited_;
};

/// The siblings' results side by side. Their constants belong to the old graph.
Value merged_product(Builder& b, Value input, const Siblings& siblings) {
  Values weights;
  Values biases;
  for (const Projection& sibling : siblings) {
    weights.push_back(b.constant(*constant_of(sibling.weights)));
    const Value bias = sibling.bias ? b.constant(*constant_of(sibling.bias)) : b.scalar(0, input.dtype());
    biases.push_back(b.broadcast_to(b.reshape(bias, {-1}), {sibling.result.shape().back()}));
  }
  const Value product = b.matmul(input, b.concat(weights, -1));
  const bool has_bias = std::ranges::any_of(siblings, [](const Projection& sibling) { return bool(sibling.bias); });
  return has_bias ? b.add(product, b.concat(biases, 0)) : product;
}

}  // namespace

Graph merge_projections(const Graph& old) {
  const std::vector<Siblings> groups = SiblingFinder(old).run();
  std::unordered_map<const Node*, const Siblings*> group_of;
  for (const Siblings& siblings : groups) {
    for (const Projection& sibling : siblings) group_of[sibling.result.node] = &siblings;
  }
  Graph graph;
  Builder b(graph, Builder::Role::pass);
  ValueMap mapped;
  for (const auto& node : old.nodes()) {
    if (!group_of.contains(node.get())) {
      mapped.copy(*node, mapped(node->inputs), graph, with_regions(node->op, merge_projections));
    } else if (!mapped[node->result()]) {
      const Siblings& siblings = *group_of.at(node.get());
      const Projection& first = siblings.front();
      b.checks = {.source = (first.bias ? first.result.operand(0) : first.result).node->source, .pending = {}};
      const Value all = merged_product(b, mapped[first.input], siblings);
      Dim start = 0;
      for (const Projection& sibling : siblings) {
        mapped[sibling.result] = b.narrow(all, -1, start, sibling.result.shape().back());
        start = start + sibling.result.shape().back();
      }
    }
  }
  graph.outputs = mapped(old.outputs);
  graph.remove_dead_nodes();
  return graph;
}

}  // namespace ingot
