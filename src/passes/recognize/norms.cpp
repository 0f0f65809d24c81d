#include <algorithm>
#include <cmath>

#include "ops/activations.hpp"
#include "ops/movement.hpp"
#include "ops/reduction.hpp"
#include "passes/recognize/patterns.hpp"
#include "passes/recognize/polynomial.hpp"
#include "passes/recognize/rules.hpp"

namespace ingot {
namespace {

/// Statistics keep their order through reshapes, so their shape matters only where they meet the tensor again.
/// Like all other arithmetic on half types, theirs need not round.
Value bare(Value statistic) {
  const Value inner = statistic.made_by<Reshape>() ? statistic.operand(0) : unrounded(statistic);
  return inner == statistic ? statistic : bare(inner);
}

/// `factor` times the mean that `sum` adds up.
struct Average {
  Value sum;
  double factor = 1;

  Value of() const { return sum.operand(0); }
  const Ints& axes() const { return sum.made_by<Reduce>()->axes; }
};

std::optional<Average> average_of(Value x) {
  double factor = 1;
  Dim divisor = 1;
  for (x = bare(x); !x.made_by<Reduce>(); x = bare(x)) {
    if (const auto scaled = with_factor(x)) {
      factor *= scaled->number;
      x = scaled->value;
      continue;
    }
    const auto count = applies(x, Fn::div) ? contents_of(x.operand(1)) : std::nullopt;
    if (!count || count->size() != 1 || divisor != 1) return std::nullopt;
    divisor = count->front();
    x = x.operand(0);
  }
  const Reduce& reduce = *x.made_by<Reduce>();
  const Dim count = element_count(permuted(x.operand(0).shape(), reduce.axes));
  if (reduce.fn != Fn::add || (count != divisor && !(divisor == 1 && count.is_constant()))) return std::nullopt;
  if (count != divisor) factor *= static_cast<double>(count.value());
  return Average{x, nearly_equal(factor, 1) ? 1 : factor};
}

bool is_mean(Value mean, Value x, const Ints& axes) {
  const auto average = average_of(mean);
  return average && average->factor == 1 && average->of() == x && average->axes() == axes;
}

Value root_of_square(Value x) { return applies(x, Fn::mul) && x.operand(0) == x.operand(1) ? x.operand(0) : Value(); }

/// factor * (the variance, or the mean square, of x) + epsilon
struct Spread {
  Value x;
  Normalize op;
  double factor;
  Shape shape;  ///< Of a statistic that lines up with x.

  bool is_its_mean(Value mean) const { return op.centered && mean.shape() == shape && is_mean(mean, x, op.axes); }
};

/// mean(d * d), where d is x or x - mean(x)
std::optional<Spread> mean_square_of(Value statistic) {
  const auto average = average_of(statistic);
  const Value d = average && average->factor > 0 ? root_of_square(average->of()) : Value();
  if (!d) return std::nullopt;
  if (applies(d, Fn::sub)) {
    const Spread centered{d.operand(0), {average->axes(), 0, true}, average->factor, average->sum.shape()};
    if (centered.is_its_mean(d.operand(1))) return centered;
  }
  return Spread{d, {average->axes(), 0, false}, average->factor, average->sum.shape()};
}

/// mean(x * x) - mean(x) * mean(x), perhaps kept from going below 0
std::optional<Spread> one_pass_variance_of(Value statistic) {
  if (const auto clamped = with_number(statistic, Fn::max); clamped && clamped->number == 0) {
    statistic = bare(clamped->value);
  }
  if (!applies(statistic, Fn::sub) || statistic.operand(0).shape() != statistic.operand(1).shape()) return std::nullopt;
  auto spread = mean_square_of(statistic.operand(0));
  const Value mean = root_of_square(bare(statistic.operand(1)));
  if (!spread || spread->op.centered || spread->factor != 1 || !mean || !is_mean(mean, spread->x, spread->op.axes)) {
    return std::nullopt;
  }
  spread->op.centered = true;
  return spread;
}

std::optional<Spread> spread_of(Value statistic) {
  const WithNumber sum = with_number(bare(statistic), Fn::add).value_or(WithNumber{statistic, 0});
  auto spread = mean_square_of(sum.value);
  if (!spread) spread = one_pass_variance_of(bare(sum.value));
  if (!spread || !(sum.number >= 0) || !std::isfinite(sum.number)) return std::nullopt;
  spread->op.epsilon = sum.number / spread->factor;
  return spread;
}

/// 1/2 for a square root, -1/2 for the inverse of one, and otherwise 0.
double root_exponent(Value x) {
  x = bare(x);
  const double power = applies(x, Fn::pow) ? scalar_of(x.operand(1)).value_or(0) : 0;
  if (applies(x, Fn::sqrt) || power == 0.5) return 0.5;
  return applies(x, Fn::rsqrt) || power == -0.5 ? -0.5 : 0;
}

/// Removes the first of `values` that passes `test`, and tells whether there was one.
bool take(Values& values, const ValueTest& test) {
  const auto found = std::ranges::find_if(values, test);
  if (found == values.end()) return false;
  values.erase(found);
  return true;
}

/// With r the inverse root of the spread, the match must be scale * r * x - scale * r * mean + other terms.
std::optional<Value> rebuild_around(Builder& b, const Match& m, Value root, const Spread& spread) {
  const ValueTest is_root = [&](Value v) { return v == root; };
  const ValueTest is_x = [&](Value v) { return v == spread.x; };
  const ValueTest is_its_mean = [&](Value v) { return spread.is_its_mean(v); };
  const ValueTest is_statistic = [&](Value v) { return is_root(v) || is_its_mean(v); };
  const auto opens = [&](Value v) { return !is_x(v) && !is_statistic(v) && !find_nearby({v}, is_statistic).empty(); };
  Polynomial scales;
  Polynomial mean_scales;
  Polynomial others;
  for (Monomial term : multiplied_out(m.op, m.inputs, opens)) {
    if (!take(root_exponent(root) < 0 ? term.factors : term.divisors, is_root)) {
      others.push_back(term);
    } else if (take(term.factors, is_x)) {
      scales.push_back(term);
    } else if (take(term.factors, is_its_mean)) {
      mean_scales.push_back({-term.coefficient, term.factors, term.divisors});
    } else {
      return std::nullopt;
    }
  }
  if (scales.size() != 1 || (spread.op.centered && !nearly_equal(mean_scales, scales))) return std::nullopt;
  scales.front().coefficient /= std::sqrt(spread.factor);
  Value result = multiplied(b, b.emit(spread.op, {spread.x}), scales.front());
  for (const Monomial& term : others) result = b.add(result, multiplied(b, b.scalar(1, m.type.dtype), term));
  return b.broadcast_to(result, m.type.shape);
}

}  // namespace

std::optional<Value> recognize_norm(Builder& b, const Match& m) {
  if (!is_arithmetic(m.op) || !is_float(m.type.dtype)) return std::nullopt;
  for (const Value& root : find_nearby(m.inputs, [](Value x) { return root_exponent(x) != 0; })) {
    const auto spread = spread_of(bare(root).operand(0));
    if (!spread || spread->shape != root.shape() || spread->x.dtype() != m.type.dtype) continue;
    if (const auto result = rebuild_around(b, m, root, *spread)) return result;
  }
  return std::nullopt;
}

}  // namespace ingot
