#include "passes/trim_regions.hpp"

#include <algorithm>
#include <set>

#include "ops/regions.hpp"
#include "passes/rewrite.hpp"

namespace ingot {
namespace {

using Places = std::set<size_t>;
/// For each parameter, the one that stands in for it: itself, or an earlier one that is always equal.
using Twins = std::vector<size_t>;

Places first_places(size_t count) {
  const Ints numbers = first_integers(count);
  return {numbers.begin(), numbers.end()};
}

Values picked(const Values& values, const Places& places) {
  Values kept;
  for (const size_t place : places) kept.push_back(values[place]);
  return kept;
}

/// The region with only these parameters and outputs. The outputs must not need a parameter that is left out.
Graph narrowed(const Graph& region, const Twins& twins, const Places& parameters, const Places& outputs) {
  Graph graph;
  ValueMap mapped;
  const Values& old = region.parameters();
  for (const size_t place : parameters) mapped.copy(*old[place].node, {}, graph);
  for (size_t place = 0; place < twins.size(); ++place) mapped[old[place]] = mapped[old[twins[place]]];
  for (const auto& node : region.nodes()) {
    if (node->op.is<Parameter>()) continue;
    Values inputs;
    for (const Value& input : node->inputs) inputs.push_back(mapped[input]);
    if (std::ranges::count(inputs, Value()) == 0) mapped.copy(*node, inputs, graph);
  }
  graph.outputs = mapped(picked(region.outputs, outputs));
  graph.remove_dead_nodes();
  return graph;
}

Places parameters_needed(const Graph& region, const Twins& twins, const Places& outputs) {
  const Graph graph = narrowed(region, twins, first_places(twins.size()), outputs);
  const auto read = values_read(graph);
  Places needed;
  for (size_t place = 0; place < twins.size(); ++place) {
    if (read.contains(graph.parameters()[place])) needed.insert(place);
  }
  return needed;
}

/// Each place stands in for the later ones that `are_alike` it.
template <class Alike>
Twins twins_by(size_t count, Alike are_alike) {
  Twins twins(count);
  for (size_t place = 0; place < count; ++place) {
    while (twins[place] < place && !are_alike(twins[place], place)) ++twins[place];
  }
  return twins;
}

/// Assumes that state which starts equal stays equal, and separates whatever a turn then makes differently.
Twins equal_state(const While& loop, const Values& inputs) {
  const Values& parameters = loop.body->parameters();
  const size_t carried = loop.body->outputs.size();
  Twins twins = twins_by(inputs.size(), [&](size_t a, size_t b) {
    return inputs[a] == inputs[b] && parameters[a].type() == parameters[b].type() && (a < carried) == (b < carried);
  });
  while (true) {
    bool ignored = false;
    const Graph turn =
        rewrite(narrowed(*loop.body, twins, first_places(inputs.size()), first_places(carried)), {}, ignored);
    const Twins next = twins_by(inputs.size(), [&](size_t a, size_t b) {
      return twins[a] == twins[b] && (b >= carried || turn.outputs[a] == turn.outputs[b]);
    });
    if (next == twins) return twins;
    twins = next;
  }
}

class Trimmer {
 public:
  Trimmer(const Graph& old, bool& changed) : old_(old), read_(values_read(old)), changed_(changed) {}

  Graph run() && {
    for (const auto& node : old_.nodes()) {
      const Op op = with_regions(node->op, [&](const Graph& region) { return trim_regions(region, changed_); });
      if (const auto* loop = op.as<While>()) {
        trim_loop(*node, *loop);
      } else if (const auto* branch = op.as<If>()) {
        trim_branch(*node, *branch);
      } else {
        mapped_.copy(*node, mapped_(node->inputs), graph_);
      }
    }
    graph_.outputs = mapped_(old_.outputs);
    graph_.remove_dead_nodes();
    return std::move(graph_);
  }

 private:
  /// A result that defines a size counts, since the size may be used without it.
  Places results_needed(const Node& node, const Twins& twins) const {
    const Shape defines = node.op.defines();
    Places needed;
    for (size_t i = 0; i < node.types.size(); ++i) {
      const Shape& shape = node.types[i].shape;
      if (read_.contains(node.result(i)) || std::ranges::find_first_of(shape, defines) != shape.end()) {
        needed.insert(twins[i]);
      }
    }
    return needed;
  }

  static Region region(const Region& old, const Twins& twins, const Places& parameters, const Places& outputs) {
    return std::make_shared<const Graph>(narrowed(*old, twins, parameters, outputs));
  }

  static Twins no_twins(size_t count) {
    return twins_by(count, [](size_t, size_t) { return false; });
  }

  void add(const Node& old, const Op& op, const Values& inputs, const Places& results) {
    Checks checks{.source = old.source, .pending = {}};
    const Node& made = graph_.append(op, mapped_(inputs), checks);
    size_t next = 0;
    for (const size_t place : results) mapped_[old.result(place)] = made.result(next++);
    changed_ = changed_ || inputs.size() < old.inputs.size() || results.size() < old.types.size();
  }

  void trim_branch(const Node& node, const If& branch) {
    const Values operands(node.inputs.begin() + 1, node.inputs.end());
    const Twins twins = no_twins(operands.size());
    const Places results = results_needed(node, no_twins(node.types.size()));
    Places parameters = parameters_needed(*branch.then_region, twins, results);
    parameters.merge(parameters_needed(*branch.else_region, twins, results));
    Values inputs = picked(operands, parameters);
    inputs.insert(inputs.begin(), node.inputs.front());
    add(node,
        If{region(branch.then_region, twins, parameters, results),
           region(branch.else_region, twins, parameters, results), branch.defines},
        inputs, results);
  }

  void trim_loop(const Node& node, const While& loop) {
    const Twins twins = equal_state(loop, node.inputs);
    Places parameters = results_needed(node, twins);
    parameters.merge(parameters_needed(*loop.condition, twins, {0}));
    Places state;
    for (size_t before = node.inputs.size() + 1; std::exchange(before, parameters.size()) != parameters.size();) {
      state = {parameters.begin(), parameters.lower_bound(node.types.size())};
      parameters.merge(parameters_needed(*loop.body, twins, state));
    }
    add(node,
        While{region(loop.condition, twins, parameters, {0}), region(loop.body, twins, parameters, state),
              loop.defines},
        picked(node.inputs, parameters), state);
    for (size_t i = 0; i < node.types.size(); ++i) mapped_[node.result(i)] = mapped_[node.result(twins[i])];
  }

  const Graph& old_;
  std::unordered_set<Value> read_;
  bool& changed_;
  Graph graph_;
  ValueMap mapped_;
};

}  // namespace

std::unordered_set<Value> values_read(const Graph& graph) {
  std::unordered_set<Value> read(graph.outputs.begin(), graph.outputs.end());
  for (const auto& node : graph.nodes()) read.insert(node->inputs.begin(), node->inputs.end());
  return read;
}

Graph trim_regions(const Graph& graph, bool& changed) { return Trimmer(graph, changed).run(); }

}  // namespace ingot
