// Float arithmetic multiplied out, so that one comparison covers every way of bracketing and ordering a formula.
#pragma once

#include <functional>

#include "ops/builder.hpp"

namespace ingot {

struct Monomial {
  double coefficient = 1;
  Values factors = {};
  Values divisors = {};

  /// Whether the two differ only in their coefficients.
  bool is_like(const Monomial& other) const;
};

/// No two terms are alike.
using Polynomial = std::vector<Monomial>;

using ValueTest = std::function<bool(Value)>;

/// Whether it adds, subtracts, negates, multiplies or divides.
bool is_arithmetic(const Op& op);

/// `roots`, and the values that a few arithmetic ops make them from, that pass `test`. Nearer ones come first.
Values find_nearby(const Values& roots, const ValueTest& test);

/// The arithmetic op on `inputs`. It looks inside the arithmetic that `opens` allows; other values are its variables.
Polynomial multiplied_out(const Op& op, const Values& inputs, const ValueTest& opens);

/// Whether they have the same terms, with coefficients that differ only by rounding.
bool nearly_equal(const Polynomial& a, const Polynomial& b);

/// `x` times the term.
Value multiplied(Builder& b, Value x, const Monomial& term);

}  // namespace ingot
