#include "precision/intervals.hpp"

#include <algorithm>
#include <cmath>

#include "ops/elementwise.hpp"
#include "ops/movement.hpp"
#include "ops/quantization.hpp"
#include "ops/reduction.hpp"
#include "ops/window.hpp"
#include "precision/layers.hpp"

namespace ingot::precision {
namespace {

constexpr double unbounded = std::numeric_limits<double>::infinity();

Interval hull(Interval a, Interval b) { return {std::min(a.low, b.low), std::max(a.high, b.high)}; }

Interval of_type(DType dtype) {
  if (dtype == DType::boolean) return {0, 1};
  if (!is_integer(dtype) || size_of(dtype) > 2) return {};
  const Bounds range = integer_range(dtype);
  return {static_cast<double>(range.low), static_cast<double>(range.high)};
}

Interval of_constant(const Tensor& tensor) {
  if (tensor.dtype() != DType::f32 || tensor.size() == 0) return of_type(tensor.dtype());
  const auto [low, high] = std::ranges::minmax(std::span(tensor.data<float>(), tensor.size()));
  // Exporters spell an open end of a clip as the largest float.
  const auto end = [](float value) -> double {
    return std::abs(value) == std::numeric_limits<float>::max() ? value * unbounded : value;
  };
  return {end(low), end(high)};
}

Interval product(Interval a, Interval b) {
  const auto times = [](double x, double y) { return x == 0 || y == 0 ? 0 : x * y; };
  const auto [low, high] =
      std::minmax({times(a.low, b.low), times(a.low, b.high), times(a.high, b.low), times(a.high, b.high)});
  return {low, high};
}

Interval of_function(Fn fn, const Values& operands, const std::vector<Interval>& x) {
  const Interval a = x.front();
  const Interval b = x.back();
  switch (fn) {
    case Fn::add: return {a.low + b.low, a.high + b.high};
    case Fn::sub: return {a.low - b.high, a.high - b.low};
    case Fn::neg: return {-a.high, -a.low};
    case Fn::abs: return {0, std::max(-a.low, a.high)};
    case Fn::mul: return operands[0] == operands[1] ? Interval{0, product(a, b).high} : product(a, b);
    // The worst case of a variable divisor is usually the epsilon that keeps it from zero.
    case Fn::div:
      if (constant_of(operands[1]) && b.low > 0) return product(a, {1 / b.high, 1 / b.low});
      return a.low >= 0 && b.low >= 0 ? Interval{0, unbounded} : Interval();
    case Fn::min: return {std::min(a.low, b.low), std::min(a.high, b.high)};
    case Fn::max: return {std::max(a.low, b.low), std::max(a.high, b.high)};
    case Fn::select: return hull(x[1], b);
    case Fn::exp:
    case Fn::sqrt:
    case Fn::rsqrt: return {0, unbounded};
    case Fn::sigmoid: return {0, 1};
    case Fn::erfc: return {0, 2};
    case Fn::sin:
    case Fn::cos:
    case Fn::erf:
    case Fn::sign:
    case Fn::tanh: return {-1, 1};
    default: return {};
  }
}

}  // namespace

Intervals::Intervals(const Graph& graph) {
  for (const auto& node : graph.nodes()) {
    if (node->types.size() == 1 && is_float(node->types.front().dtype) && !constant_of(node->result()))
      known_[node->result()] = of_node(*node);
  }
}

Interval Intervals::operator()(Value value) const {
  if (const Tensor* tensor = constant_of(value)) return of_constant(*tensor);
  const auto found = known_.find(value);
  return found != known_.end() ? found->second : of_type(value.dtype());
}

Interval Intervals::of_node(const Node& node) const {
  const Op& op = node.op;
  if (op.is<Softmax>()) return {0, 1};
  if (op.is<Cast>() || op.is<Gather>()) return (*this)(node.inputs[0]);
  if (op.is<Pool>() || op.is<Reduce>()) {
    const Fn fn = op.is<Pool>() ? op.as<Pool>()->fn : op.as<Reduce>()->fn;
    const Interval terms = (*this)(node.inputs[0]);
    if (fn == Fn::min || fn == Fn::max) return terms;
    return terms.low >= 0 ? Interval{0, unbounded} : Interval();
  }
  if (!op.is<Map>() && !is_movement(node)) return {};
  std::vector<Interval> operands;
  for (const Value& input : node.inputs) operands.push_back((*this)(input));
  if (const auto* map = op.as<Map>()) return of_function(map->fn, node.inputs, operands);
  Interval all = operands.front();
  for (const Interval& operand : operands) all = hull(all, operand);
  return all;
}

}  // namespace ingot::precision
