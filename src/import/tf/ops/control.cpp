// Calls, assertions, and the branches that constants decide.
#include <algorithm>

#include "import/tf/translator.hpp"

namespace ingot::tf {
namespace {

constexpr std::string_view at_run_time = "on a condition known only at run time";

bool has_failed(const Datum& datum) { return std::holds_alternative<Failed>(datum); }

/// Whether `condition` is true, as 1 or 0, if constants and shapes decide that.
std::optional<Dim> truth_of(Translator& t, const Datum& condition) {
  const Value value = t.tensor(condition);
  const auto contents = value.rank() == 0 ? contents_of(t.b.cast(value, DType::boolean)) : std::nullopt;
  return contents ? std::optional(contents->front()) : std::nullopt;
}

void assert_that(Builder& b, const Dim& truth) {
  b.checks.non_negative(truth - 1, "the model's own assertion does not hold", {});
}

Outcome call(Translator& t, TfNode& n) {
  n.waive({"config", "config_proto", "executor_type"});
  return t.call(n.function("f"), n.data());
}

Outcome assertion(Translator& t, TfNode& n) {
  // The other inputs only make the message.
  n.waive({"summarize"});
  if (has_failed(n.datum(0))) return {.blocked = n.datum(0)};
  const std::optional<Dim> truth = truth_of(t, t.b.reshape(n.input(0), {}));
  if (!truth) return t.unsupported(n, at_run_time);
  assert_that(t.b, *truth);
  return {};
}

/// Whether an If's `branch` asserts that If's own condition, which is how tf.debugging puts off making its message.
bool asserts_condition(const Function& branch, const TfNode& n) {
  const auto passes_condition = [&](const Port& port) {
    const size_t operand = port.node - branch.body.argument(0).node + 1;
    const auto* value = port.node >= branch.body.argument(0).node ? std::get_if<Value>(&n.datum(operand)) : nullptr;
    return value && *value == n.input(0);
  };
  return std::ranges::any_of(branch.body.schedule(branch.roots, {}), [&](size_t node) {
    const auto& inputs = branch.body.inputs(node);
    return branch.body.nodes()[node].op == "Assert" && !inputs.empty() && passes_condition(inputs.front());
  });
}

Outcome branch(Translator& t, TfNode& n) {
  n.waive({"output_shapes"});
  if (has_failed(n.datum(0))) {
    Data causes = t.survey_functions(n.definition());
    causes.insert(causes.end(), n.data().begin(), n.data().end());
    return {.blocked = t.failures.join(causes)};
  }
  const std::string_view then_branch = n.function("then_branch");
  const std::string_view else_branch = n.function("else_branch");
  const std::optional<Dim> truth = truth_of(t, n.datum(0));
  if (!truth) return t.unsupported(n, at_run_time);
  if (!truth->is_constant()) {
    if (!asserts_condition(t.function(else_branch), n)) return t.unsupported(n, at_run_time);
    assert_that(t.b, *truth);
  }
  return t.call(*truth == 0 ? else_branch : then_branch, {n.data().begin() + 1, n.data().end()});
}

Outcome switch_on(Translator& t, TfNode& n) {
  if (has_failed(n.datum(1))) return {.blocked = t.failures.join(n.data())};
  const std::optional<Dim> truth = truth_of(t, n.datum(1));
  if (!truth || !truth->is_constant()) return t.unsupported(n, at_run_time);
  Data outputs(2, Untaken{});
  outputs[truth->value()] = n.datum(0);
  return {outputs};
}

Outcome merge(Translator& t, TfNode& n) {
  if (const auto failed = t.failures.join(n.data())) return {.blocked = failed};
  const auto is_taken = [](const Datum& datum) { return !std::holds_alternative<Untaken>(datum); };
  if (std::ranges::count_if(n.data(), is_taken) != 1) refuse("merging several tensors that all have a value");
  const auto taken = std::ranges::find_if(n.data(), is_taken);
  return {{*taken, t.b.size_value(taken - n.data().begin(), DType::i32)}};
}

constexpr FlowOp rows[] = {
    {"Assert", assertion},
    {"If", branch},
    {"Merge", merge, "output value_index"},
    {"NoOp", [](Translator&, TfNode&) { return Outcome{}; }},
    {"PartitionedCall", call},
    {"RefSwitch", switch_on, "output_false output_true"},
    {"StatefulPartitionedCall", call},
    {"StatelessIf", branch},
    {"Switch", switch_on, "output_false output_true"},
};

}  // namespace

std::span<const FlowOp> control_ops() { return rows; }

}  // namespace ingot::tf
