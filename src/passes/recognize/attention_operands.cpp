#include "ops/attention.hpp"
#include "passes/recognize/patterns.hpp"
#include "passes/recognize/repeats.hpp"
#include "passes/recognize/rules.hpp"

namespace ingot {
namespace {

/// `x` without a factor that lies under its views, which then multiplies `scale`.
Value without_factor(Builder& b, Value x, double& scale) {
  if (const auto scaled = with_factor(x)) {
    scale *= scaled->number;
    return scaled->value;
  }
  if (!is_view(x)) return x;
  const Value inner = without_factor(b, x.operand(0), scale);
  return inner == x.operand(0) ? x : b.emit(x.node->op, {inner});
}

}  // namespace

std::optional<Value> tidy_attention(Builder& b, const Match& m) {
  if (!m.op.is<Attention>()) return std::nullopt;
  Attention op = *m.op.as<Attention>();
  Values inputs = m.inputs;
  for (const size_t i : {0, 1}) inputs[i] = without_factor(b, inputs[i], op.scale);
  const Value keys = without_runs(b, inputs[1], 2);
  const Value values = without_runs(b, inputs[2], 2);
  if (keys && values && keys.shape()[2] == values.shape()[2]) {
    inputs[1] = keys;
    inputs[2] = values;
  }
  if (inputs.size() > 3) {
    inputs[3] = without_broadcasts(b, inputs[3]);
    if (scalar_of(inputs[3]) == 0.0) inputs.pop_back();
  }
  return inputs == m.inputs ? std::nullopt : std::optional(b.emit(op, inputs));
}

}  // namespace ingot
