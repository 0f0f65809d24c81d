#include "precision/comparison.hpp"

#include <algorithm>
#include <cmath>

#include "backend/common/operand_roles.hpp"
#include "ops/builder.hpp"
#include "ops/effects.hpp"
#include "ops/elementwise.hpp"
#include "precision/layers.hpp"
#include "precision/rows.hpp"

namespace ingot::precision {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();

/// What lies behind a value.
struct History {
  bool is_rounded = false;        ///< A product.
  bool is_decided = false;        ///< A decision on rounded numbers.
  bool is_rounded_again = false;  ///< A product after that.
  bool is_random = false;

  void join(const History& other) {
    *this = {is_rounded || other.is_rounded, is_decided || other.is_decided, is_rounded_again || other.is_rounded_again,
             is_random || other.is_random};
  }
};
using Histories = std::unordered_map<const Node*, History>;

/// A test against a constant, as in a leaky ReLU, which selects between values that meet there.
bool is_kink(const Node& reader, Value operand) {
  const auto* select = reader.op.as<Map>();
  const auto* test = operand.made_by<Map>();
  if (!select || select->fn != Fn::select || !test || (test->fn != Fn::less && test->fn != Fn::less_equal))
    return false;
  return (constant_of(operand.operand(0)) || constant_of(operand.operand(1))) && is_float(operand.operand(0).dtype());
}

/// Codes and their sums are numbers like floats. Other integers, and booleans, are decisions.
bool decides(const Node& node) {
  if (node.op.nature() != Nature::kernel || is_float(node.types.front().dtype)) return false;
  const DType dtype = node.types.front().dtype;
  return is_float(node.inputs.front().dtype()) && !(node.op.is<Cast>() && is_integer(dtype) && size_of(dtype) == 1);
}

/// All the results of a region op share one history, that of everything inside it.
Histories trace(const Graph& graph, const History& of_parameters) {
  Histories histories;
  std::map<std::string, History> of_sizes;
  for (const auto& node : graph.nodes()) {
    History own = node->op.is<Parameter>() ? of_parameters : History{.is_random = node->op.is<Seed>()};
    for (const Value& input : node->inputs) {
      for (const Value& cause : is_kink(*node, input) ? input.node->inputs : Values{input})
        own.join(histories[cause.node]);
    }
    for_each_symbol(node->op, [&](const Atom& symbol) { own.join(of_sizes[symbol.text]); });
    own.is_decided |= own.is_rounded && !node->inputs.empty() && decides(*node);
    if (is_product(*node)) own.join({.is_rounded = true, .is_rounded_again = own.is_decided});
    for (const Region& region : regions_of(node->op)) {
      Histories inner = trace(*region, own);
      for (const Value& output : region->outputs) own.join(inner[output.node]);
    }
    for (const Dim& size : node->op.defines()) of_sizes[size.text()] = own;
    histories[node.get()] = own;
  }
  return histories;
}

/// Sums of squares over all the calls.
struct Distance {
  double difference = 0;
  double reference = 0;

  void add(const Array& actual, const Array& expected, bool sorts) {
    if (expected.dtype() == DType::list) {
      if (actual.items().size() != expected.items().size() && !sorts) difference = infinity;
      for (size_t i = 0; i < std::min(actual.items().size(), expected.items().size()); ++i)
        add(actual.items()[i], expected.items()[i], sorts);
    }
    if (!is_numeric(expected.dtype())) return;
    if (actual.shape() != expected.shape()) {
      if (!sorts) difference = infinity;
      return;
    }
    std::vector<double> found = view_of(actual).to_vector<double>();
    std::vector<double> wanted = view_of(expected).to_vector<double>();
    for (std::vector<double>* values : {&found, &wanted}) {
      if (sorts) std::ranges::sort(*values, [](double a, double b) { return std::strong_order(a, b) < 0; });
    }
    for (size_t i = 0; i < wanted.size(); ++i) {
      if (!std::isfinite(wanted[i])) continue;
      difference += std::isfinite(found[i]) ? std::pow(found[i] - wanted[i], 2) : infinity;
      reference += wanted[i] * wanted[i];
    }
  }

  double relative() const {
    return difference == 0 ? 0 : std::sqrt(difference / std::max<double>(reference, std::numeric_limits<float>::min()));
  }
};

double largest_of(const std::map<std::string, Distance>& distances) {
  double largest = 0;
  for (const auto& entry : distances) largest = std::max(largest, entry.second.relative());
  return largest;
}

}  // namespace

Comparison::Comparison(const Model& model) : own_outputs_(model.graph.outputs.size()), outputs_(model.graph.outputs) {
  Histories histories = trace(model.graph, {});
  std::unordered_set<const Node*> decided_outputs;
  for (size_t i = 0; i < own_outputs_; ++i) {
    const History& history = histories[outputs_[i].node];
    if (!history.is_decided && !history.is_random) continue;
    decided_outputs.insert(outputs_[i].node);
    // No stand-in shows the layers after a decision. Their results are compared in any order.
    const bool sorts = history.is_rounded_again && !history.is_random && is_float(outputs_[i].dtype());
    exceptions_[model.output_names[i]] = sorts ? Judged::sorted : Judged::by_stand_ins;
  }
  auto behind = nodes_before(model.graph, [&](const Node& node) { return decided_outputs.contains(&node); });
  behind.merge(decided_outputs);
  const auto is_steady = [&](const Node* node) { return !histories[node].is_decided && !histories[node].is_random; };
  std::unordered_set<const Node*> kinks;
  for (const auto& node : model.graph.nodes()) {
    if (!node->inputs.empty() && is_kink(*node, node->inputs[0])) kinks.insert(node->inputs[0].node);
  }
  for (const auto& node : model.graph.nodes()) {
    if (kinks.contains(node.get()) || !behind.contains(node.get()) || is_steady(node.get())) continue;
    for (const Value& input : node->inputs) {
      if (is_float(input.dtype()) && histories[input.node].is_rounded && is_steady(input.node) &&
          std::ranges::count(outputs_, input) == 0) {
        outputs_.push_back(input);
      }
    }
  }
}

double Comparison::error_of(const Engine& engine, std::span<const Example> examples) const {
  std::map<std::string, Distance> distances;
  for (const Example& example : examples) {
    Arrays results;
    try {
      engine.reset_state();
      results = engine.run(example.inputs);
    } catch (const Error&) {
      return infinity;
    }
    for (const auto& [name, actual] : results) {
      const auto exception = exceptions_.find(name);
      const Judged judged = exception == exceptions_.end() ? Judged::in_place : exception->second;
      if (judged != Judged::by_stand_ins && example.expected.contains(name))
        distances[name].add(actual, example.expected.at(name), judged == Judged::sorted);
    }
  }
  return largest_of(distances);
}

double Comparison::largest_error(const Arrays& actual, const Arrays& expected) {
  std::map<std::string, Distance> distances;
  for (const auto& [name, array] : actual) {
    if (expected.contains(name)) distances[name].add(array, expected.at(name), false);
  }
  return largest_of(distances);
}

}  // namespace ingot::precision
