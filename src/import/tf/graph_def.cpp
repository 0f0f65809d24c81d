// Frozen GraphDefs, which do not say what their inputs and outputs are.
#include <algorithm>

#include "import/tf/importer.hpp"
#include "import/tf/survey.hpp"

namespace ingot::tf {
namespace {

bool is_placeholder(const NodeDef& node) { return node.op == "Placeholder" || node.op == "PlaceholderV2"; }

bool fills_table(const NodeDef& node) {
  return node.op.starts_with("InitializeTable") || node.op.starts_with("LookupTableImport");
}

std::vector<Port> table_initializers(const GraphDef& graph) {
  std::vector<Port> steps;
  for (size_t i = 0; i < graph.nodes.size(); ++i) {
    if (fills_table(graph.nodes[i])) steps.push_back({.node = i, .is_control = true});
  }
  return steps;
}

/// Whether a node that nothing reads is a result, and not a leftover of freezing or of tf.cond.
bool is_result(const Body& body, size_t number) {
  const NodeDef& node = body.nodes()[number];
  if (fills_table(node) || node.op == "Assert" || node.op == "NoOp" || node.op.starts_with("Assign")) return false;
  const auto& inputs = body.inputs(number);
  if (inputs.empty() || inputs.front().is_control) return false;
  const std::string_view producer = body.nodes()[inputs.front().node].op;
  const bool passes_on = node.op == "Identity" || node.op == "PlaceholderWithDefault";
  return !passes_on || (producer != "Const" && producer != "Switch");
}

std::vector<Endpoint> unread_results(const Source& source) {
  const std::vector<NodeDef>& nodes = source.graph.nodes;
  std::vector<bool> is_read(nodes.size());
  for (size_t i = 0; i < nodes.size(); ++i) {
    for (const Port& port : source.body.inputs(i)) is_read[port.node] = true;
  }
  std::vector<Endpoint> results;
  for (size_t i = 0; i < nodes.size(); ++i) {
    if (!is_read[i] && is_result(source.body, i)) results.push_back({std::string(nodes[i].name), {i}});
  }
  return results;
}

/// The placeholders that `outputs` need, in the order of the file.
std::vector<Endpoint> needed_placeholders(const Source& source, const std::vector<Endpoint>& outputs) {
  std::vector<Port> roots(outputs.size());
  std::ranges::transform(outputs, roots.begin(), &Endpoint::port);
  std::vector<size_t> needed = source.body.schedule(roots, {});
  std::ranges::sort(needed);
  std::vector<Endpoint> inputs;
  for (const size_t number : needed) {
    const NodeDef& node = source.graph.nodes[number];
    if (is_placeholder(node)) inputs.push_back(endpoint_of(source, std::string(node.name)));
  }
  return inputs;
}

std::vector<Endpoint> named_or(const Source& source, const std::vector<std::string>& names,
                               std::vector<Endpoint> usual) {
  if (names.empty()) return usual;
  std::vector<Endpoint> named;
  named.reserve(names.size());
  for (const std::string& name : names) named.push_back(endpoint_of(source, name, usual));
  return named;
}

}  // namespace
}  // namespace ingot::tf

std::vector<ingot::Model> ingot::import_graph_def(const std::filesystem::path& file, const ImportOptions& options) {
  using namespace tf;
  const MappedFile mapped = map_file(file);
  const GraphDef graph = decode_graph(mapped.bytes);
  const Body body(graph.nodes);
  const Source source{graph, body, mapped.owner, nullptr, table_initializers(graph)};
  const std::vector<Endpoint> outputs = named_or(source, options.outputs, unread_results(source));
  const std::vector<Endpoint> inputs = named_or(source, options.inputs, needed_placeholders(source, outputs));
  if (options.survey) *options.survey = {"GraphDef", survey_of(source, {inputs, outputs})};
  return translate_model(source, {inputs, outputs}, options);
}
