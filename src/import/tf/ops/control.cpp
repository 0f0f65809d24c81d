// Calls, branches and loops. Walk puts together those of TensorFlow 1, whose single nodes are here.
#include <algorithm>

#include "import/tf/regions.hpp"
#include "import/tf/walk.hpp"

namespace ingot::tf {
namespace {

Outcome call(Translator& t, TfNode& n) {
  n.waive({"config", "config_proto", "executor_type"});
  return t.call(n.function("f"), n.data());
}

/// TensorFlow Serving joins the requests of several clients here, which changes no result.
Outcome batched_call(Translator& t, TfNode& n) {
  for (const auto& [key, value] : n.definition().encoded_attributes) n.waive({key});
  return t.call(n.function("f"), n.data());
}

/// A branch whose condition has failed is blocked by that, and by whatever its functions lack.
Outcome without_condition(Translator& t, const TfNode& n) {
  Data causes = t.survey_functions(n.definition());
  append(causes, n.data());
  return {.blocked = t.failures.join(causes)};
}

Branch calling(Translator& t, const TfNode& n, std::string_view function) {
  return [&t, &n, function] { return t.call(function, {n.data().begin() + 1, n.data().end()}); };
}

/// Whether an If's `branch` only asserts that If's own condition, which is how tf.debugging puts off its message.
bool asserts_condition(const Function& branch, const TfNode& n) {
  const auto found = lone_assert_among(branch.body, branch.body.schedule(branch.roots, {}));
  if (!found) return false;
  const size_t asserted = branch.body.inputs(*found).front().node;
  const size_t first_argument = branch.body.argument(0).node;
  return asserted >= first_argument && n.datum(asserted - first_argument + 1) == n.datum(0);
}

Outcome branch(Translator& t, TfNode& n) {
  const Invariants invariants = n.attribute("output_shapes").shapes;
  if (has_failed(n.datum(0))) return without_condition(t, n);
  const Value condition = truth_of(t.b, n.input(0));
  const std::string_view otherwise = n.function("else_branch");
  const Branch then_branch = calling(t, n, n.function("then_branch"));
  const Branch else_branch = calling(t, n, otherwise);
  if (condition == n.input(0) && asserts_condition(t.function(otherwise), n)) {
    return guard_on(t, condition, then_branch, else_branch);
  }
  return branch_on(t, condition, then_branch, else_branch, invariants);
}

/// An index that is out of range picks the last branch.
Outcome branch_by_index(Translator& t, TfNode& n) {
  const Invariants invariants = n.attribute("output_shapes").shapes;
  if (has_failed(n.datum(0))) return without_condition(t, n);
  const Names functions = n.attribute("branches").functions;
  require(!functions.empty(), "it has no branches");
  const Value given = t.b.reshape(n.input(0), {});
  const Value index = t.b.select(t.b.less(given, 0), static_cast<double>(functions.size()), given);
  const std::function<Outcome(size_t, size_t)> among = [&](size_t first, size_t end) {
    if (end - first == 1) return calling(t, n, functions[first])();
    const size_t middle = (first + end) / 2;
    return branch_on(
        t, t.b.less(index, static_cast<double>(middle)), [&] { return among(first, middle); },
        [&] { return among(middle, end); }, invariants);
  };
  return among(0, functions.size());
}

/// Picks the variant of a function that is written for the CPU, or else the default one, which comes last.
Outcome device_index(Translator& t, TfNode& n) {
  const Names devices = n.attribute("device_names").texts;
  return {{t.b.size_value(std::ranges::find(devices, "CPU") - devices.begin(), DType::i32)}};
}

Outcome loop(Translator& t, TfNode& n) {
  n.waive({"parallel_iterations"});
  const auto turn = [&t](std::string_view function) {
    return [&t, function](const Data& state) { return t.call(function, state); };
  };
  return loop_while(t, n.data(), turn(n.function("cond")), turn(n.function("body")),
                    n.attribute("output_shapes").shapes);
}

Outcome switch_on(Translator& t, TfNode& n) {
  if (has_failed(n.datum(1))) return {.blocked = t.failures.join(n.data())};
  const Value condition = n.input(1);
  require(condition.type() == Type{DType::boolean, {}}, "the condition is {} but must be one boolean",
          condition.type());
  const std::optional<bool> truth = t.decided(condition);
  if (!truth) return {{Undecided{condition, false}, Undecided{condition, true}}};
  Data outputs(2, Untaken{});
  outputs[*truth ? 1 : 0] = n.datum(0);
  return {outputs};
}

Outcome merge(Translator& t, TfNode& n) {
  if (const auto failed = t.failures.join(n.data())) return {.blocked = failed};
  const auto is_taken = [](const Datum& datum) { return !std::holds_alternative<Untaken>(datum); };
  if (std::ranges::count_if(n.data(), is_taken) != 1) refuse("merging several tensors that all have a value");
  const auto taken = std::ranges::find_if(n.data(), is_taken);
  return {{*taken, t.b.size_value(taken - n.data().begin(), DType::i32)}};
}

Outcome pass_on(Translator& /*t*/, TfNode& n) {
  n.waive({"frame_name", "is_constant", "parallel_iterations"});
  return {{n.datum(0)}};
}

Outcome stray_exit(Translator& /*t*/, TfNode& /*n*/) { refuse("a loop that tf.while_loop did not make"); }

Outcome to_bool(Translator& t, TfNode& n) {
  if (has_failed(n.datum(0))) return {.blocked = n.datum(0)};
  return {{truth_of(t.b, n.input(0))}};
}

constexpr FlowOp rows[] = {
    {"BatchFunction", batched_call},
    {"Case", branch_by_index},
    {"DeviceIndex", device_index},
    {"Enter", pass_on},
    {"Exit", stray_exit},
    {"If", branch},
    {"LoopCond", pass_on},
    {"Merge", merge, "output value_index"},
    {"NextIteration", pass_on},
    {"NoOp", [](Translator&, TfNode&) { return Outcome{}; }},
    {"PartitionedCall", call},
    {"RefEnter", pass_on},
    {"RefExit", stray_exit},
    {"RefMerge", merge, "output value_index"},
    {"RefNextIteration", pass_on},
    {"RefSwitch", switch_on, "output_false output_true"},
    {"StatefulPartitionedCall", call},
    {"StatelessCase", branch_by_index},
    {"StatelessIf", branch},
    {"StatelessWhile", loop},
    {"Switch", switch_on, "output_false output_true"},
    {"ToBool", to_bool},
    {"While", loop},
};

}  // namespace

std::span<const FlowOp> control_ops() { return rows; }

}  // namespace ingot::tf
