// Special functions from their series and continued fractions. Operands and results are float64.
#pragma once

#include "ops/expr.hpp"

namespace ingot {

Expr digamma(const Expr& x);
/// The sum of (q + k) ^ -x over k from 0.
Expr hurwitz_zeta(const Expr& x, const Expr& q);
Expr polygamma(const Expr& order, const Expr& x);

Expr inverse_erf(const Expr& x);
/// The inverse of the standard normal distribution function.
Expr normal_quantile(const Expr& p);

/// exp(-|x|) times the modified Bessel function of the first kind, of order 0 or 1.
Expr scaled_bessel_i(int order, const Expr& x);

/// The regularized incomplete functions. Outside their domains they are NaN.
Expr lower_incomplete_gamma(const Expr& a, const Expr& x);
Expr upper_incomplete_gamma(const Expr& a, const Expr& x);
Expr incomplete_beta(const Expr& a, const Expr& b, const Expr& x);

}  // namespace ingot
