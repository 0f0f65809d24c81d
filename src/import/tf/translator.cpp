#include "import/tf/translator.hpp"
#include "import/tf/expansion.hpp"

#include <algorithm>

#include "import/common/import.hpp"
#include "import/tf/list.hpp"
#include "import/tf/ops/complex.hpp"
#include "import/tf/outside_world.hpp"
#include "import/tf/regions.hpp"
#include "import/tf/walk.hpp"

namespace ingot::tf {
namespace {

constexpr size_t max_depth = 200;

Names words_of(std::string_view text) {
  Names words;
  while (!text.empty()) {
    words.push_back(text.substr(0, text.find(' ')));
    text.remove_prefix(std::min(words.back().size() + 1, text.size()));
  }
  return words;
}

/// tf.saved_model.save gives a Keras 3 weight two variables: the one that functions read, and a copy that is
/// initialized from it. Only the copy is restored.
void bind_originals(const Body& body, Variables& variables) {
  const auto is = [&](size_t node, std::string_view op, size_t inputs) {
    return body.nodes()[node].op == op && body.inputs(node).size() == inputs;
  };
  for (size_t node = 0; node < body.nodes().size(); ++node) {
    if (!is(node, "AssignVariableOp", 2)) continue;
    const size_t read = body.inputs(node)[1].node;
    if (!is(read, "ReadVariableOp", 1)) continue;
    const Variable copy{&body.nodes()[body.inputs(node)[0].node]};
    const Variable original{&body.nodes()[body.inputs(read)[0].node]};
    if (variables.has_value(copy) && !variables.has_value(original)) variables.assign(original, copy);
  }
}

}  // namespace

std::string source_of(const NodeDef& node) { return node_source(node.name, "TensorFlow", node.op); }

bool writes_variable(std::string_view op) {
  const Names prefixes = {
      "Assign",        "InitializeTable", "LookupTableImport",         "LookupTableInsert", "LookupTableRemove",
      "ResourceApply", "ResourceScatter", "ResourceStridedSliceAssign"};
  return op == "ScatterUpdate" || std::ranges::any_of(prefixes, [&](auto prefix) { return op.starts_with(prefix); });
}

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

Translator::InRegion::InRegion(Translator& t) : depth_(t.region_depth_), space_to_batch_(t.space_to_batch) {
  if (++t.region_depth_ > max_depth) refuse(format("branches and loops nested more than {} deep", max_depth));
}

Translator::Translator(const Source& source, Graph& graph, const StatePlan& plan)
    : b(graph), variables(source.checkpoint, failures), source_(&source) {
  Feeds feeds;
  for (const auto& [port, name] : source.assets) feeds[port] = b.constant(Tensor::of_strings({}, {&name, 1}));
  // A mutable table that no checkpoint fills starts empty.
  for (size_t node = 0; node < source.body.nodes().size(); ++node) {
    if (source.body.nodes()[node].op.starts_with("Mutable")) run({Port{node}}, feeds);
  }
  // Loading also fills tables and the like. What fails here matters only to a signature that reads the result.
  run(source.load_steps, feeds);
  bind_originals(source.body, variables);
  variables.begin_call(b, plan);
}

Data Translator::run(const std::vector<Port>& fetches, Feeds feeds) {
  return Walk::run(*this, source_->body, fetches, std::move(feeds)).outputs;
}

std::optional<bool> Translator::decided(Value condition) const {
  if (const auto truth = scalar_of(condition)) return *truth != 0;
  const auto found = assumptions.find(condition);
  return found == assumptions.end() ? std::nullopt : std::optional(found->second);
}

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

Outcome Translator::translate(TfNode& n) {
  const std::string_view op = n.definition().op;
  if (op == "Shape" && is_ragged_rows(n.datum(0))) {
    return {{b.reshape(b.cast(length_of(b, std::get<List>(n.datum(0))), n.dtype("out_type", DType::i32)), {1})}};
  }
  if (const TfOp* row = find_tensor_op(op)) {
    if (const auto failed = failures.join(n.data())) return {.blocked = failed};
    if (involves_complex(n)) return translate_complex(*this, n);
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
  if (call_depth_ == max_depth) refuse(format("calls nested more than {} deep", max_depth));
  if (call_depth_ == 0) require_bounded_expansion(*this, function_name, max_depth);
  require(arguments.size() == definition.arguments.size(), "the function '{}' takes {} arguments, not {}",
          function_name, definition.arguments.size(), arguments.size());
  Feeds feeds;
  for (size_t i = 0; i < arguments.size(); ++i) feeds[callee.body.argument(i)] = arguments[i];

  const Restore is_running(callee.is_running);
  const Restore call_depth(call_depth_);
  callee.is_running = true;
  ++call_depth_;
  Outcome outcome = Walk::run(*this, callee.body, callee.roots, std::move(feeds));
  Data& data = outcome.outputs;
  const auto effects = data.begin() + std::ssize(definition.results);
  if (std::any_of(effects, data.end(), has_failed)) return {.blocked = failures.join(data)};
  data.erase(effects, data.end());
  return outcome;
}

Data Translator::survey_functions(const NodeDef& node) {
  Data found;
  for (const auto& [key, encoded] : node.encoded_attributes) {
    if (key.starts_with('_')) continue;
    for (const std::string_view name : node.attribute(key).functions) {
      const Failed unknown = failures.error(Error({.where = source_of(node), .cause = "its operands are unknown"}));
      const Data arguments(function(name).definition.arguments.size(), unknown);
      append(found, survey(*this, [&] { return call(name, arguments); }));
    }
  }
  return found;
}

Outcome Translator::unsupported(const TfNode& n, std::string_view qualification) {
  const NodeDef& node = n.definition();
  Data causes = survey_functions(node);
  append(causes, n.data());
  const auto [reason, fix] = refusal_of(node.op).value_or(Refusal{qualification, {}});
  std::string what = reason.empty() ? std::string(node.op) : format("{} ({})", node.op, reason);
  return {.blocked = failures.unsupported(std::move(what), node.name, causes, fix)};
}

}  // namespace ingot::tf
