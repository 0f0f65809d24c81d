#include "precision/probes.hpp"

#include "ops/regions.hpp"
#include "passes/rewrite.hpp"
#include "runtime/compiled_model.hpp"

namespace ingot::precision {
namespace {

struct Show {
  static constexpr std::string_view name = "show";
  static constexpr Nature nature = Nature::effect;
  std::function<void(const Tensor&)> look;
  static Fields fields() { return {}; }
  static Types infer(const Inference& /*in*/) { return {}; }
  Tensors evaluate(const Evaluation& in) const {
    look(in[0]);
    return {};
  }
};

using ProbesByValue = std::unordered_multimap<Value, const Probe*>;

Value finite_peak(Builder& b, Value x) {
  const Value magnitude = b.apply(Fn::abs, {x});
  const Value finite = b.select(b.less(magnitude, std::numeric_limits<double>::infinity()), magnitude, 0);
  return b.reduce(Fn::max, finite, first_integers(x.rank()), true);
}

Graph copy(const Graph& old, const Values& outputs, const ProbesByValue& probes) {
  Graph graph;
  Builder b(graph, Builder::Role::pass);
  ValueMap mapped;
  for (const auto& node : old.nodes()) {
    const Op op = with_regions(node->op, [&](const Graph& region) { return copy(region, region.outputs, probes); });
    mapped.copy(*node, mapped(node->inputs), graph, op);
    b.checks = {.source = node->source, .pending = {}};
    for (size_t i = 0; i < node->types.size(); ++i) {
      for (auto [next, end] = probes.equal_range(node->result(i)); next != end; ++next) {
        const Probe& probe = *next->second;
        const Value seen = mapped[probe.value];
        graph.append(Show{probe.look}, {probe.wants_only_peak ? finite_peak(b, seen) : seen}, b.checks);
      }
    }
  }
  graph.outputs = mapped(outputs);
  graph.remove_dead_nodes();
  return graph;
}

}  // namespace

std::vector<Probe> TurnCounter::probes(const Graph& graph) {
  const auto count = [this](const Tensor& /*condition*/) { require(++turns <= limit, "a loop does not end"); };
  std::vector<Probe> probes;
  for_each_node(graph, [&](const Node& node) {
    if (const auto* loop = node.op.as<While>()) probes.push_back({loop->condition->outputs.front(), count});
  });
  return probes;
}

Graph with_probes(const Graph& graph, std::span<const Probe> probes) {
  ProbesByValue by_value;
  for (const Probe& probe : probes) by_value.emplace(probe.value, &probe);
  return copy(graph, graph.outputs, by_value);
}

Graph with_outputs(const Graph& graph, const Values& outputs) { return copy(graph, outputs, {}); }

Model with_graph(const Model& model, Graph graph) {
  std::vector<std::string> output_names = model.output_names;
  while (output_names.size() < graph.outputs.size()) output_names.push_back(format("\n{}", output_names.size()));
  return {std::move(graph), model.input_names, std::move(output_names), model.checks, model.coded_types};
}

Engine cpu_engine(Model model, int threads, Precision precision, Sources wide_layers) {
  Recipe recipe{.model = std::move(model), .precision = precision, .wide_layers = std::move(wide_layers)};
  return Engine(std::make_shared<const CompiledModel>(std::move(recipe), Device::cpu(), threads, "", Progress()));
}

}  // namespace ingot::precision
