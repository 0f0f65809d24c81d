#include <numbers>

#include "ops/activations.hpp"
#include "passes/recognize/patterns.hpp"
#include "passes/recognize/polynomial.hpp"
#include "passes/recognize/rules.hpp"

namespace ingot {
namespace {

bool is_curve(Value x) {
  return (applies(x, Fn::erf) || applies(x, Fn::erfc) || applies(x, Fn::tanh)) && is_arithmetic(x.operand(0).node->op);
}

Polynomial argument_of_gelu(Value curve, Value x) {
  constexpr double slope = std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
  if (applies(curve, Fn::tanh)) return {{slope, {x}}, {slope * 0.044715, {x, x, x}}};
  return {{(applies(curve, Fn::erf) ? 1 : -1) / std::numbers::sqrt2, {x}}};
}

Polynomial formula_of_gelu(Value curve, Value x) {
  if (applies(curve, Fn::erfc)) return {{0.5, {x, curve}}};
  return {{0.5, {x, curve}}, {0.5, {x}}};
}

}  // namespace

std::optional<Value> recognize_gelu(Builder& b, const Match& m) {
  if (!is_arithmetic(m.op) || m.type.dtype != DType::f32) return std::nullopt;
  for (const Value& curve : find_nearby(m.inputs, is_curve)) {
    const Node& argument = *curve.operand(0).node;
    for (const Value& x : find_nearby(argument.inputs, [&](Value v) { return v.type() == m.type; })) {
      const auto opens = [&](Value v) { return v != x; };
      if (nearly_equal(multiplied_out(argument.op, argument.inputs, opens), argument_of_gelu(curve, x)) &&
          nearly_equal(multiplied_out(m.op, m.inputs, opens), formula_of_gelu(curve, x))) {
        return gelu(b, x, applies(curve, Fn::tanh));
      }
    }
  }
  return std::nullopt;
}

}  // namespace ingot
