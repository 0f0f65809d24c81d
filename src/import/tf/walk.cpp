#include "import/tf/walk.hpp"

#include <algorithm>

#include "ops/effects.hpp"

namespace ingot::tf {
namespace {

template <class Kind>
const Datum* first_of(const Data& data) {
  const auto found = std::ranges::find_if(data, [](const Datum& datum) { return std::holds_alternative<Kind>(datum); });
  return found == data.end() ? nullptr : &*found;
}

bool is_undecided(const Outcome& outcome) {
  return first_of<Undecided>(outcome.outputs) ||
         (outcome.blocked && std::holds_alternative<Undecided>(*outcome.blocked));
}

/// Makes the inputs that are computed while the model runs wait for `guards`. Says whether there was one.
bool hold_back(Builder& b, Data& inputs, const Values& guards) {
  bool has_held = false;
  for (Datum& input : inputs) {
    auto* value = std::get_if<Value>(&input);
    if (!value || constant_of(*value) || contents_of(*value) || value->made_by<Assert>()) continue;
    Values operands = {*value};
    operands.insert(operands.end(), guards.begin(), guards.end());
    *value = b.emit(After{}, operands);
    has_held = true;
  }
  return has_held;
}

}  // namespace

Outcome Walk::run(Translator& t, const Body& body, const std::vector<Port>& fetches, Feeds feeds) {
  std::set<Port> fed;
  for (const auto& [port, datum] : feeds) fed.insert(port);
  const Frames frames(body, fetches, fed);
  Outcome outcome = Walk(t, body, frames, std::move(feeds), nullptr).run(fetches);
  for (size_t i = 0; i < fetches.size(); ++i) {
    if (fetches[i].is_control || !std::holds_alternative<Undecided>(outcome.outputs[i])) continue;
    outcome.outputs[i] = t.failures.error(Error({.where = source_of(body.nodes()[fetches[i].node]),
                                                 .cause = "it has a value in only one branch of a conditional",
                                                 .fix = "name an output that comes after the conditional"}));
  }
  return outcome;
}

Outcome Walk::run(const std::vector<Port>& fetches) {
  for (const size_t number : schedule(fetches)) {
    if (outcomes_.contains(number)) continue;
    outcomes_[number] = run_node(number, std::ranges::count(fetches, number, &Port::node) > 0);
  }
  Outcome outcome{.guards = guards_of(fetches)};
  for (const Port& port : fetches) outcome.outputs.push_back(fetch(port));
  return outcome;
}

std::vector<size_t> Walk::schedule(const std::vector<Port>& fetches) const {
  return body_.schedule_until(
      fetches, [&](const Port& port) { return fed(port) != nullptr || outcome_of(port.node) != nullptr; },
      [&](size_t node) { return &frames_.needs_of(node); });
}

const Datum* Walk::fed(const Port& port) const {
  const auto found = feeds_.find({port.node, port.index});
  return found != feeds_.end() ? &found->second : outer_ ? outer_->fed(port) : nullptr;
}

const Outcome* Walk::outcome_of(size_t node) const {
  if (const auto found = outcomes_.find(node); found != outcomes_.end()) return &found->second;
  const Outcome* outcome = outer_ ? outer_->outcome_of(node) : nullptr;
  return outcome && !is_undecided(*outcome) ? outcome : nullptr;
}

Datum Walk::fetch(const Port& port) const {
  const Datum has_run = Value{};
  if (const Datum* datum = fed(port)) return port.is_control ? has_run : *datum;
  if (port.node >= body_.nodes().size()) return t_.failures.error(damaged("a function indexes into an argument"));
  const NodeDef& node = body_.nodes()[port.node];
  const Outcome* outcome = outcome_of(port.node);
  if (!outcome) return t_.failures.error(damaged("it depends on itself").at(source_of(node)));
  if (outcome->blocked) return *outcome->blocked;
  if (port.is_control) return has_run;
  const size_t first = t_.first_output(node, port.output);
  if (first < outcome->outputs.size() && port.index < outcome->outputs.size() - first) {
    return outcome->outputs[first + port.index];
  }
  return t_.failures.error(Error({.where = source_of(node),
                                  .cause = format("it has no output {} that Ingot supports", first + port.index),
                                  .fix = "check the output's number, and that the model was exported for inference"}));
}

Data Walk::fetch_inputs(size_t node, bool controls) const {
  Data data;
  for (const Port& port : body_.inputs(node)) {
    if (port.is_control == controls) data.push_back(fetch(port));
  }
  return data;
}

Values Walk::guards_of(const std::vector<Port>& ports) const {
  Values guards;
  const auto add = [&](Value token) {
    if (token.made_by<Assert>() && std::ranges::count(guards, token) == 0) guards.push_back(token);
  };
  for (const Port& port : ports) {
    const Outcome* outcome = port.is_control ? outcome_of(port.node) : nullptr;
    if (!outcome) continue;
    std::ranges::for_each(outcome->guards, add);
    for (const Datum& output : outcome->outputs) {
      if (const auto* value = std::get_if<Value>(&output)) add(*value);
    }
  }
  return guards;
}

Outcome Walk::run_node(size_t number, bool is_fetched) {
  const NodeDef& node = body_.nodes()[number];
  const LoopFrame* loop = frames_.loop_of(number);
  Data inputs = loop ? inner().run(loop->enters).outputs : fetch_inputs(number, false);
  Data controls = loop ? Data() : fetch_inputs(number, true);
  const std::optional<Value> condition = condition_ended_by(number);

  Data awaited = inputs;
  if (is_op(node, "Merge")) {
    std::erase(awaited, Datum(Untaken{}));
    if (awaited.empty()) return {.blocked = Untaken{}};
  }
  append(awaited, controls);
  if (const Datum* untaken = first_of<Untaken>(awaited)) return {.blocked = *untaken};
  if (const Datum* undecided = first_of<Undecided>(awaited); undecided && !condition) return {.blocked = *undecided};

  const auto* target = writes_variable(node.op) && !inputs.empty() ? std::get_if<Variable>(inputs.data()) : nullptr;
  t_.b.checks.source = source_of(node);
  Outcome outcome;
  try {
    outcome = loop        ? run_loop(number, *loop)
              : condition ? run_conditional(number, *condition)
                          : translate(number, inputs, is_fetched);
  } catch (const Error& error) {
    outcome = {.blocked = t_.failures.error(error.at(source_of(node)))};
  }
  // A failed load step is not reported, so the variable that it would have changed must not keep its old value.
  if (target && outcome.blocked && t_.is_loading()) t_.variables.assign(*target, *outcome.blocked);
  if (!first_of<Failed>(controls)) return outcome;
  append(controls, outcome.blocked ? Data{*outcome.blocked} : outcome.outputs);
  return {.blocked = t_.failures.join(controls)};
}

Outcome Walk::translate(size_t number, Data inputs, bool is_fetched) {
  const NodeDef& node = body_.nodes()[number];
  // Waiting splits compiled segments. TensorFlow itself orders calls and a function's results after every assertion,
  // and there it would buy nothing.
  const bool may_wait = node.op == "Identity" ? !is_fetched : find_tensor_op(node.op) != nullptr;
  Values guards = may_wait || node.op == "NoOp" ? guards_of(body_.inputs(number)) : Values();
  if (!guards.empty() && hold_back(t_.b, inputs, guards)) guards.clear();

  TfNode n(t_, node, std::move(inputs));
  Outcome outcome = t_.translate(n);
  if (!outcome.blocked) n.require_attributes_read();
  outcome.guards.insert(outcome.guards.end(), guards.begin(), guards.end());
  return outcome;
}

}  // namespace ingot::tf
