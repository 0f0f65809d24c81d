#include "inspect/unrounded.hpp"

#include "ops/elementwise.hpp"
#include "ops/matmul.hpp"
#include "ops/movement.hpp"
#include "ops/reduction.hpp"
#include "ops/window.hpp"
#include "passes/rewrite.hpp"
#include "precision/layers.hpp"

namespace ingot::inspection {
namespace {

bool applies(const Node& node, std::initializer_list<Fn> functions) {
  const auto* map = node.op.as<Map>();
  return map && std::ranges::count(functions, map->fn) > 0;
}

/// The rounding before a cast to 8-bit integers, with only a zero point and clamps between them.
const Node* rounding_before(const Node& cast) {
  if (!cast.op.is<Cast>() || !is_integer(cast.result().dtype()) || size_of(cast.result().dtype()) != 1) return nullptr;
  const Node* node = cast.inputs[0].node;
  while (applies(*node, {Fn::min, Fn::max, Fn::add})) node = node->inputs[0].node;
  return applies(*node, {Fn::round}) ? node : nullptr;
}

/// Whether the op means the same on floats as on the integers that they are near.
bool carries_floats(const Node& node) {
  return precision::is_movement(node) || precision::widens(node) || node.op.is<Pool>() || node.op.is<Reduce>() ||
         applies(node, {Fn::add, Fn::sub, Fn::mul, Fn::min, Fn::max});
}

Op on_floats(const Op& op) {
  if (op.is<MatMul>()) return MatMul{};
  if (!op.is<Conv>()) return op;
  Conv conv = *op.as<Conv>();
  conv.widens = false;
  return conv;
}

class Unrounder {
 public:
  Graph run(const Graph& old) && {
    for (const auto& node : old.nodes()) roundings_.insert(rounding_before(*node));
    for (const auto& node : old.nodes()) {
      b_.checks = {.source = node->source, .pending = {}};
      add(*node);
    }
    for (const Value& output : old.outputs) graph_.outputs.push_back(in_own_type(output));
    graph_.remove_dead_nodes();
    return std::move(graph_);
  }

 private:
  void add(const Node& node) {
    const auto is_floating = [&](Value x) { return mapped_[x].dtype() != x.dtype(); };
    const bool reads_floats = std::ranges::any_of(node.inputs, is_floating);
    if (roundings_.contains(&node)) {
      mapped_[node.result()] = mapped_[node.inputs[0]];
    } else if (quantizes(node) || (reads_floats && node.op.is<Cast>())) {
      const DType to = node.result().dtype();
      const bool keeps_type = to == DType::boolean || (is_float(to) && to != DType::f8e4m3);
      mapped_[node.result()] = b_.cast(mapped_[node.inputs[0]], keeps_type ? to : DType::f32);
    } else if (reads_floats && carries_floats(node) && (!node.op.is<Gather>() || is_floating(node.inputs[0]))) {
      Values inputs;
      for (const Value& input : node.inputs) {
        const bool is_index = node.op.is<Gather>() && !inputs.empty();
        inputs.push_back(is_index ? in_own_type(input) : b_.cast(mapped_[input], DType::f32));
      }
      mapped_.copy(node, inputs, graph_, on_floats(node.op));
    } else {
      Values inputs;
      for (const Value& input : node.inputs) inputs.push_back(node.types.empty() ? mapped_[input] : in_own_type(input));
      mapped_.copy(node, inputs, graph_, with_regions(node.op, with_unrounded_codes));
    }
  }

  Value in_own_type(Value old) {
    const Value now = mapped_[old];
    if (now.dtype() == old.dtype()) return now;
    return b_.cast(is_float(old.dtype()) ? now : b_.apply(Fn::round, {now}), old.dtype());
  }

  Graph graph_;
  Builder b_{graph_, Builder::Role::pass};
  ValueMap mapped_;
  std::unordered_set<const Node*> roundings_;
};

}  // namespace

bool quantizes(const Node& node) {
  return rounding_before(node) || (node.op.is<Cast>() && node.result().dtype() == DType::f8e4m3);
}

double zero_point_of(const Node& cast) {
  const Node* node = cast.inputs[0].node;
  while (applies(*node, {Fn::min, Fn::max})) node = node->inputs[0].node;
  return rounding_before(cast) && applies(*node, {Fn::add}) ? scalar_of(node->inputs[1]).value_or(0) : 0;
}

Graph with_unrounded_codes(const Graph& graph) { return Unrounder().run(graph); }

}  // namespace ingot::inspection
