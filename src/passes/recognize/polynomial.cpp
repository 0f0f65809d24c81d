#include "passes/recognize/polynomial.hpp"

#include <algorithm>
#include <cmath>

#include "passes/recognize/patterns.hpp"

namespace ingot {
namespace {

// Enough for the formulas that are looked for.
constexpr int max_depth = 6;
constexpr size_t max_terms = 8;

Values joined(Values front, const Values& back) {
  front.insert(front.end(), back.begin(), back.end());
  return front;
}

Polynomial sum(Polynomial a, const Polynomial& b) {
  for (const Monomial& term : b) {
    const auto like = std::ranges::find_if(a, [&](const Monomial& other) { return term.is_like(other); });
    if (like == a.end()) {
      a.push_back(term);
    } else {
      like->coefficient += term.coefficient;
    }
  }
  return a;
}

Polynomial product(const Polynomial& a, const Polynomial& b) {
  Polynomial result;
  for (const Monomial& x : a) {
    for (const Monomial& y : b) {
      const Monomial term{x.coefficient * y.coefficient, joined(x.factors, y.factors), joined(x.divisors, y.divisors)};
      result = sum(std::move(result), {term});
    }
  }
  return result;
}

std::optional<double> finite_number(Value x) {
  const auto number = uniform_number(x);
  return number && std::isfinite(*number) ? number : std::nullopt;
}

Polynomial expand(const Op& op, const Values& inputs, const ValueTest& opens, int depth) {
  const auto operand = [&](size_t i) -> Polynomial {
    const Value x = inputs[i];
    if (const auto number = finite_number(x)) return {{*number}};
    if (depth < max_depth && is_arithmetic(x.node->op) && opens(x)) {
      Polynomial inside = expand(x.node->op, x.node->inputs, opens, depth + 1);
      if (inside.size() <= max_terms) return inside;
    }
    return {{1, {x}}};
  };
  const Polynomial minus_one = {{-1}};
  if (applies(op, Fn::neg)) return product(operand(0), minus_one);
  if (applies(op, Fn::add)) return sum(operand(0), operand(1));
  if (applies(op, Fn::sub)) return sum(operand(0), product(operand(1), minus_one));
  if (applies(op, Fn::mul)) return product(operand(0), operand(1));
  const double divisor = finite_number(inputs[1]).value_or(0);
  return product(operand(0), {divisor != 0 ? Monomial{1 / divisor} : Monomial{.divisors = {inputs[1]}}});
}

}  // namespace

bool Monomial::is_like(const Monomial& other) const {
  return std::ranges::is_permutation(factors, other.factors) && std::ranges::is_permutation(divisors, other.divisors);
}

bool is_arithmetic(const Op& op) {
  return std::ranges::any_of(std::array{Fn::add, Fn::sub, Fn::neg, Fn::mul, Fn::div},
                             [&](Fn fn) { return applies(op, fn); });
}

Values find_nearby(const Values& roots, const ValueTest& test) {
  Values seen = roots;
  for (size_t next = 0, depth = 1; depth < max_depth; ++depth) {
    for (const size_t end = seen.size(); next < end; ++next) {
      const Node& node = *seen[next].node;
      if (!is_arithmetic(node.op)) continue;
      for (const Value& input : node.inputs) {
        if (std::ranges::count(seen, input) == 0) seen.push_back(input);
      }
    }
  }
  std::erase_if(seen, std::not_fn(test));
  return seen;
}

Polynomial multiplied_out(const Op& op, const Values& inputs, const ValueTest& opens) {
  Polynomial result = expand(op, inputs, opens, 1);
  // A constant term of 0 is what an absent shift looks like. Any other could still be NaN.
  std::erase_if(result, [](const Monomial& term) { return term.coefficient == 0 && term.is_like({}); });
  return result;
}

bool nearly_equal(const Polynomial& a, const Polynomial& b) {
  return a.size() == b.size() && std::ranges::all_of(a, [&](const Monomial& x) {
           return std::ranges::any_of(
               b, [&](const Monomial& y) { return x.is_like(y) && nearly_equal(x.coefficient, y.coefficient); });
         });
}

Value multiplied(Builder& b, Value x, const Monomial& term) {
  if (term.coefficient != 1) x = b.mul(x, term.coefficient);
  for (const Value& factor : term.factors) x = b.mul(x, factor);
  for (const Value& divisor : term.divisors) x = b.div(x, divisor);
  return x;
}

}  // namespace ingot
