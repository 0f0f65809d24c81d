#include "compiler/io_types.hpp"

#include <algorithm>

#include "passes/rewrite.hpp"

namespace ingot {
namespace {

/// Integers may stand for floats, as pixels do, but floats never for integers.
bool converts_plainly(DType from, DType to) {
  if (from == to) return true;
  return (is_integer(from) && is_integer(to)) || ((is_integer(from) || is_float(from)) && is_float(to));
}

void require_convertible(const Model& model, const std::string& name, DType from, DType to) {
  if (converts_plainly(from, to) && !model.coded_types.contains(name)) return;
  throw Error({.where = format("tensor '{}'", name),
               .cause = format("the type asked for needs a conversion from {} to {}, which changes meanings", from, to),
               .fix = "keep the model's own type"});
}

}  // namespace

void change_io_types(Model& model, const std::map<std::string, DType>& types) {
  if (types.empty()) return;
  for (const auto& [name, dtype] : types) {
    if (std::ranges::count(model.input_names, name) + std::ranges::count(model.output_names, name) > 0) continue;
    throw Error({.cause = format("the model has no input or output named '{}'", name),
                 .fix = "use a name that `ingot inspect` lists"});
  }
  Graph graph;
  Builder b(graph, Builder::Role::pass);
  ValueMap mapped;
  for (size_t i = 0; i < model.input_names.size(); ++i) {
    const std::string& name = model.input_names[i];
    const Value old = model.graph.parameters()[i];
    const DType dtype = types.contains(name) ? types.at(name) : old.dtype();
    if (types.contains(name)) require_convertible(model, name, dtype, old.dtype());
    b.checks.source = format("input '{}'", name);
    const Value given = graph.add_parameter({dtype, old.shape()});
    mapped[old] = dtype == old.dtype() ? given : b.cast(given, old.dtype());
  }
  for (const auto& node : model.graph.nodes()) {
    if (!node->op.is<Parameter>()) mapped.copy(*node, mapped(node->inputs), graph);
  }
  graph.outputs = mapped(model.graph.outputs);
  for (size_t i = 0; i < model.output_names.size(); ++i) {
    const std::string& name = model.output_names[i];
    if (!types.contains(name)) continue;
    require_convertible(model, name, graph.outputs[i].dtype(), types.at(name));
    b.checks.source = format("output '{}'", name);
    graph.outputs[i] = b.cast(graph.outputs[i], types.at(name));
  }
  model.graph = std::move(graph);
}

}  // namespace ingot
