#include "import/tf/interface.hpp"

#include <algorithm>

#include "import/common/ranks.hpp"
#include "import/common/survey.hpp"
#include "import/tf/format/tensor_proto.hpp"
#include "ops/effects.hpp"

namespace ingot::tf {
namespace {

/// Entry `index` of the first of these attributes that has one.
template <class T>
std::optional<T> declared(const NodeDef& node, const Names& keys, std::vector<T> AttrValue::* list, size_t index) {
  for (const std::string_view key : keys) {
    const std::vector<T> values = node.attribute(key).*list;
    if (index < values.size()) return values[index];
  }
  return std::nullopt;
}

Type input_type(const Endpoint& input, SymbolNames& symbols) {
  Type type{to_dtype(input.type), {}};
  for (const int64_t size : input.shape.value_or(Ints())) {
    const size_t axis = type.rank();
    type.shape.push_back(size >= 0 ? size : symbols.fresh(axis == 0 ? "batch" : format("{}_{}", input.name, axis)));
  }
  return type;
}

Model translate_with_ranks(const Source& source, const Interface& interface, const StatePlan& plan = {}) {
  Model model;
  Translator t(source, model.graph, plan);
  SymbolNames symbols;
  Feeds feeds;
  Data needed;
  for (const Endpoint& input : interface.inputs) {
    const std::string where = format("input '{}'", input.name);
    try {
      needed.emplace_back(t.b.parameter(input_type(input, symbols)));
    } catch (const Error& error) {
      needed.emplace_back(t.failures.error(error.at(where)));
    }
    if (!feeds.emplace(input.port, needed.back()).second) {
      throw Error({.where = where, .cause = "another input is the same tensor", .fix = "name each input once"});
    }
    model.input_names.push_back(input.name);
  }

  std::vector<Port> fetches;
  for (const Endpoint& output : interface.outputs) fetches.push_back(output.port);
  const Data results = t.run(fetches, feeds);
  if (const StatePlan found = t.variables.end_call(t.b); found != plan) {
    return translate_with_ranks(source, interface, found);
  }
  for (const Data& more : {results, t.variables.state()}) needed.insert(needed.end(), more.begin(), more.end());
  t.failures.throw_if_any(needed);

  for (size_t i = 0; i < results.size(); ++i) {
    const std::string& name = model.output_names.emplace_back(interface.outputs[i].name);
    model.graph.outputs.push_back(located(format("output '{}'", name), [&] { return t.tensor(results[i]); }));
  }
  model.checks = t.b.finish_checks();
  model.graph.remove_dead_nodes();
  return model;
}

bool has_state(const Model& model) {
  return std::ranges::any_of(model.graph.nodes(), [](const auto& node) { return node->op.template is<ReadState>(); });
}

}  // namespace

PartialShape as_meant(const GraphDef& graph, PartialShape shape) {
  // Until this version, an empty shape stood for an unknown one.
  constexpr int64_t first_with_scalars = 22;
  return graph.producer < first_with_scalars && shape && shape->empty() ? std::nullopt : std::move(shape);
}

Endpoint endpoint_of(const Source& source, const std::string& tensor_name, const std::vector<Endpoint>& usual) {
  const std::optional<Port> port = source.body.find(tensor_name);
  if (!port || port->is_control || !port->output.empty()) {
    constexpr size_t names_shown = 8;
    Names names;
    for (const Endpoint& endpoint : usual) names.push_back(endpoint.name);
    names.resize(std::min(names.size(), names_shown));
    throw Error(
        {.cause = format("it has no tensor named '{}'", tensor_name),
         .fix = format("name a node of the graph{}{}", names.empty() ? "" : ", such as ", fmt::join(names, ", "))});
  }
  const NodeDef& node = source.graph.nodes[port->node];
  const Names type_keys = {"dtype", "DstT", "out_type", "output_type", "output_types", "component_types", "Tout", "T"};
  const auto type = declared(node, type_keys, &AttrValue::types, port->index);
  const auto shape_in = [&](const Names& keys) {
    return declared(node, keys, &AttrValue::shapes, port->index).value_or(std::nullopt);
  };
  const PartialShape shape = as_meant(source.graph, shape_in({"shape", "output_shapes"}));
  return {tensor_name, *port, type.value_or(0), shape ? shape : as_meant(source.graph, shape_in({"_output_shapes"}))};
}

std::vector<Model> translate_model(const Source& source, Interface interface, const ImportOptions& options) {
  require(!interface.outputs.empty(), "it has no outputs");
  std::vector<size_t> open;
  for (size_t i = 0; i < interface.inputs.size(); ++i) {
    Endpoint& input = interface.inputs[i];
    const auto given = options.shapes.find(input.name);
    if (!input.shape && given != options.shapes.end()) input.shape = Ints(given->second.size(), -1);
    if (!input.shape) open.push_back(i);
  }
  std::vector<Model> models = import_each_rank(open.size(), [&](const Ints& ranks) {
    for (size_t i = 0; i < open.size(); ++i) interface.inputs[open[i]].shape = Ints(ranks[i], -1);
    return noting_unsupported(options.survey, [&] { return translate_with_ranks(source, interface); });
  });
  if (models.size() > 1 && std::ranges::any_of(models, has_state)) {
    const std::string& name = interface.inputs[open.front()].name;
    throw Error({.where = format("input '{}'", name),
                 .cause = "the model does not say how many axes it has, and its state cannot pass from rank to rank",
                 .fix = format("give a shape for it, as in --shape {}=1x16", name)});
  }
  return models;
}

}  // namespace ingot::tf
