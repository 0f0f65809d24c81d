// Walk: the conditionals and loops of TensorFlow 1.
#include <algorithm>

#include "import/tf/regions.hpp"
#include "import/tf/walk.hpp"

namespace ingot::tf {
namespace {

PartialShape inferred_shape(const NodeDef& node) {
  const auto shapes = node.attribute("_output_shapes").shapes;
  return shapes.empty() ? std::nullopt : shapes.front();
}

}  // namespace

std::optional<size_t> lone_assert_among(const Body& body, const std::vector<size_t>& nodes) {
  const Names passing_on = {"Const", "Identity", "Merge", "NoOp", "Switch"};
  std::optional<size_t> found;
  for (const size_t number : nodes) {
    const std::string_view op = body.nodes()[number].op;
    if (std::ranges::count(passing_on, op) > 0) continue;
    if (op != "Assert" || found || body.inputs(number).empty()) return std::nullopt;
    found = number;
  }
  return found;
}

std::optional<Value> Walk::condition_ended_by(size_t merge) const {
  if (!is_op(body_.nodes()[merge], "Merge")) return std::nullopt;
  const Data inputs = fetch_inputs(merge, false);
  if (inputs.size() != 2) return std::nullopt;
  const auto* first = std::get_if<Undecided>(&inputs.front());
  if (!first || inputs.back() != Datum(Undecided{first->condition, !first->side})) return std::nullopt;
  return first->condition;
}

/// The Assert, if the conditional only asserts its own condition where that is false, as tf.debugging has it do.
std::optional<Port> Walk::lone_assertion(const std::vector<Port>& results, Value condition) const {
  const auto found = lone_assert_among(body_, inner().schedule(results));
  if (!found) return std::nullopt;
  const Port asserted = body_.inputs(*found).front();
  if (fetch(asserted) != Datum(Undecided{condition, false}) || !is_op(body_.nodes()[asserted.node], "Switch") ||
      fetch(body_.inputs(asserted.node).front()) != Datum(condition)) {
    return std::nullopt;
  }
  return Port{.node = *found, .is_control = true};
}

Outcome Walk::run_conditional(size_t merge, Value condition) {
  std::vector<Port> results;
  Invariants invariants;
  for (const size_t sibling : frames_.siblings_of(merge)) {
    if (condition_ended_by(sibling) != condition) continue;
    results.insert(results.end(), {Port{sibling, 0}, Port{sibling, 1}});
    invariants.insert(invariants.end(), {inferred_shape(body_.nodes()[sibling]), std::nullopt});
  }
  const Branch side = [&] { return Outcome{inner().run(results).outputs}; };
  const std::optional<Port> assertion = lone_assertion(results, condition);
  const Branch asserting_side = [&] {
    Outcome outcome = inner().run({*assertion});
    outcome.blocked = t_.failures.join(outcome.outputs);
    return outcome;
  };
  const Outcome outcome =
      assertion ? guard_on(t_, condition, side, asserting_side) : branch_on(t_, condition, side, side, invariants);
  for (size_t i = 0; i < results.size(); i += 2) {
    outcomes_[results[i].node] = outcome.blocked ? outcome : Outcome{{outcome.outputs[i], outcome.outputs[i + 1]}};
  }
  return outcomes_[merge];
}

Outcome Walk::run_loop(size_t exit, const LoopFrame& loop) {
  Data initial;
  std::vector<Port> nexts;
  Invariants invariants;
  for (const LoopFrame::Carried& carried : loop.state) {
    initial.push_back(fetch(carried.initial));
    nexts.push_back(carried.next);
    invariants.push_back(inferred_shape(body_.nodes()[carried.merge]));
  }
  const auto turn = [&](const Data& state, const std::vector<Port>& fetches, Feeds feeds) {
    for (size_t i = 0; i < state.size(); ++i) feeds[{loop.state[i].merge}] = state[i];
    return Outcome{inner(std::move(feeds)).run(fetches).outputs};
  };
  const Turn condition = [&](const Data& state) { return turn(state, {loop.condition}, {}); };
  const Turn body = [&](const Data& state) {
    return turn(state, nexts, {{loop.condition, t_.b.scalar(1, DType::boolean)}});
  };
  const Outcome outcome = loop_while(t_, initial, condition, body, invariants);
  for (const auto& [other, merge] : loop.exits) {
    const size_t slot = std::ranges::find(loop.state, merge, &LoopFrame::Carried::merge) - loop.state.begin();
    if (slot == loop.state.size()) throw damaged("one loop lies in two frames");
    outcomes_[other] = outcome.blocked ? outcome : Outcome{{outcome.outputs[slot]}};
  }
  return outcomes_[exit];
}

}  // namespace ingot::tf
