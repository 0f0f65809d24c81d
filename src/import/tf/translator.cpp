#include "import/tf/translator.hpp"

#include <algorithm>

#include "import/common/import.hpp"
#include "import/tf/ops/complex.hpp"

namespace ingot::tf {
namespace {

constexpr size_t max_call_depth = 200;

bool is_untaken(const Datum& datum) { return std::holds_alternative<Untaken>(datum); }

std::string source_of(const NodeDef& node) { return node_source(node.name, "TensorFlow", node.op); }

Names words_of(std::string_view text) {
  Names words;
  while (!text.empty()) {
    words.push_back(text.substr(0, text.find(' ')));
    text.remove_prefix(std::min(words.back().size() + 1, text.size()));
  }
  return words;
}

Data everything_from(Outcome outcome) { return outcome.blocked ? Data{*outcome.blocked} : std::move(outcome.outputs); }

bool writes_variable(std::string_view op) {
  const Names prefixes = {
      "Assign",        "InitializeTable", "LookupTableImport",         "LookupTableInsert", "LookupTableRemove",
      "ResourceApply", "ResourceScatter", "ResourceStridedSliceAssign"};
  return op == "ScatterUpdate" || std::ranges::any_of(prefixes, [&](auto prefix) { return op.starts_with(prefix); });
}

void append(Data& data, const Data& more) { data.insert(data.end(), more.begin(), more.end()); }

}  // namespace

Function::Function(std::string_view message)
    : definition(decode_function(message)), body(definition.nodes, definition.arguments) {
  for (const std::string_view result : definition.results) roots.push_back(body.at(definition.returns[result]));
  for (const std::string_view effect : definition.effects) roots.push_back(body.at(format("^{}", effect)));
  // Older functions do not list their effects.
  for (size_t i = 0; i < definition.nodes.size(); ++i) {
    const std::string_view op = definition.nodes[i].op;
    if (op == "Assert" || writes_variable(op)) roots.push_back({.node = i, .is_control = true});
  }
}

struct Translator::Frame {
  const Body& body;
  const Feeds& feeds;
  std::unordered_map<size_t, Outcome> outcomes = {};
};

Translator::Translator(const Source& source, Graph& graph, const StatePlan& plan)
    : b(graph), variables(source.checkpoint, failures), source_(&source) {
  Feeds feeds;
  for (const auto& [port, name] : source.assets) feeds[port] = b.constant(Tensor::of_strings({}, {&name, 1}));
  // Loading also fills tables and the like. What fails here matters only to a signature that reads the result.
  run(source.load_steps, feeds);
  variables.begin_call(b, plan);
}

Data Translator::run(const Body& body, const std::vector<Port>& fetches, const Feeds& feeds) {
  std::set<Port> fed;
  for (const auto& [port, datum] : feeds) fed.insert(port);
  Frame frame{body, feeds};
  for (const size_t number : body.schedule(fetches, fed)) frame.outcomes.emplace(number, run_node(frame, number));
  Data data;
  for (const Port& port : fetches) data.push_back(fetch(frame, port));
  return data;
}

Datum Translator::fetch(const Frame& frame, const Port& port) {
  const Datum has_run = Value{};
  if (const auto fed = frame.feeds.find({port.node, port.index}); fed != frame.feeds.end()) {
    return port.is_control ? has_run : fed->second;
  }
  if (port.node >= frame.body.nodes().size()) return failures.error(damaged("a function indexes into an argument"));
  const NodeDef& node = frame.body.nodes()[port.node];
  const auto found = frame.outcomes.find(port.node);
  if (found == frame.outcomes.end()) return failures.error(damaged("it depends on itself").at(source_of(node)));
  const Outcome& outcome = found->second;
  if (outcome.blocked) return *outcome.blocked;
  if (port.is_control) return has_run;
  const size_t first = first_output(node, port.output);
  if (first < outcome.outputs.size() && port.index < outcome.outputs.size() - first) {
    return outcome.outputs[first + port.index];
  }
  return failures.error(Error({.where = source_of(node),
                               .cause = format("it has no output {} that Ingot supports", first + port.index),
                               .fix = "check the output's number, and that the model was exported for inference"}));
}

/// Where the outputs that the op calls `output` start among all of its outputs.
size_t Translator::first_output(const NodeDef& node, std::string_view output) {
  if (output.empty()) return 0;
  const TfOp* tensor_op = find_tensor_op(node.op);
  const FlowOp* flow_op = find_flow_op(node.op);
  const Names names = tensor_op ? words_of(tensor_op->outputs)
                      : flow_op ? words_of(flow_op->outputs)
                                : function(node.op).definition.results;
  size_t first = 0;
  for (const std::string_view word : names) {
    const std::string_view name = word.substr(0, word.find(':'));
    if (name == output) break;
    if (name == word) {
      ++first;
      continue;
    }
    const AttrValue length = node.attribute(word.substr(name.size() + 1));
    first += length.integers.empty() ? length.types.size() : static_cast<size_t>(length.integers.front());
  }
  return first;
}

Outcome Translator::run_node(const Frame& frame, size_t number) {
  const NodeDef& node = frame.body.nodes()[number];
  Data inputs;
  Data controls;
  for (const Port& port : frame.body.inputs(number))
    (port.is_control ? controls : inputs).push_back(fetch(frame, port));
  const bool is_skipped = node.op == "Merge"
                              ? std::ranges::all_of(inputs, is_untaken)
                              : std::ranges::any_of(inputs, is_untaken) || std::ranges::any_of(controls, is_untaken);
  if (is_skipped) return {.blocked = Untaken{}};

  TfNode n(*this, node, std::move(inputs));
  b.checks.source = source_of(node);
  Outcome outcome;
  try {
    outcome = translate(n);
    if (!outcome.blocked) n.require_attributes_read();
  } catch (const Error& error) {
    outcome = {.blocked = failures.error(error.at(source_of(node)))};
  }
  // A failed load step is not reported, so the variable that it would have changed must not keep its old value.
  if (is_loading() && outcome.blocked && writes_variable(node.op) && !n.data().empty()) {
    if (const auto* target = std::get_if<Variable>(&n.datum(0))) variables.assign(*target, *outcome.blocked);
  }
  if (!failures.join(controls)) return outcome;
  append(controls, everything_from(std::move(outcome)));
  return {.blocked = failures.join(controls)};
}

Outcome Translator::translate(TfNode& n) {
  const std::string_view op = n.definition().op;
  if (const TfOp* row = find_tensor_op(op)) {
    if (const auto failed = failures.join(n.data())) return {.blocked = failed};
    if (involves_complex(n)) return translate_complex(*this, n, *row);
    const Values values = row->translate(b, n);
    return {.outputs = {values.begin(), values.end()}};
  }
  if (const FlowOp* row = find_flow_op(op)) return row->translate(*this, n);
  return source_->graph.encoded_functions.contains(op) ? call(op, n.data()) : unsupported(n);
}

Function& Translator::function(std::string_view name) {
  const auto found = source_->graph.encoded_functions.find(name);
  if (found == source_->graph.encoded_functions.end()) throw damaged(format("the function '{}' is missing", name));
  return functions_.try_emplace(name, found->second).first->second;
}

Outcome Translator::call(std::string_view function_name, const Data& arguments) {
  Function& callee = function(function_name);
  const FunctionDef& definition = callee.definition;
  if (callee.is_running) refuse("functions that call themselves");
  if (call_depth_ == max_call_depth) refuse(format("calls nested more than {} deep", max_call_depth));
  require(arguments.size() == definition.arguments.size(), "the function '{}' takes {} arguments, not {}",
          function_name, definition.arguments.size(), arguments.size());
  Feeds feeds;
  for (size_t i = 0; i < arguments.size(); ++i) feeds[callee.body.argument(i)] = arguments[i];

  // `run` throws no Error: it turns each into a failed datum.
  callee.is_running = true;
  ++call_depth_;
  Data data = run(callee.body, callee.roots, feeds);
  --call_depth_;
  callee.is_running = false;

  const auto effects = data.begin() + std::ssize(definition.results);
  if (failures.join({effects, data.end()})) return {.blocked = failures.join(data)};
  data.erase(effects, data.end());
  return {.outputs = std::move(data)};
}

Data Translator::survey_functions(const NodeDef& node) {
  Data found;
  for (const auto& [key, encoded] : node.encoded_attributes) {
    if (key.starts_with('_')) continue;
    for (const std::string_view name : node.attribute(key).functions) {
      const Failed unknown = failures.error(Error({.where = source_of(node), .cause = "its operands are unknown"}));
      append(found, everything_from(call(name, Data(function(name).definition.arguments.size(), unknown))));
    }
  }
  return found;
}

Outcome Translator::unsupported(const TfNode& n, std::string_view qualification) {
  const NodeDef& node = n.definition();
  Data causes = survey_functions(node);
  append(causes, n.data());
  std::string what = qualification.empty() ? std::string(node.op) : format("{} ({})", node.op, qualification);
  return {.blocked = failures.unsupported(std::move(what), node.name, causes)};
}

}  // namespace ingot::tf
