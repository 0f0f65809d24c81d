#include "ops/special_functions.hpp"

#include <array>
#include <cmath>
#include <numbers>

#include "ops/control_flow.hpp"

namespace ingot {
namespace {

using std::numbers::pi;

/// B2, B4, B6, ...
constexpr std::array bernoulli = {1. / 6, -1. / 30, 1. / 42, -1. / 30, 5. / 66, -691. / 2730, 7. / 6};
/// How far a recurrence moves an argument before an asymptotic series takes over.
constexpr int recurrence_steps = 10;

/// The x >= 0 with erf(x) = y and erfc(x) = rest. The caller gives both, since each is exact at one end.
Expr solve_erf(const Expr& y, const Expr& rest) {
  // Winitzki's approximation is good to 2e-3, and each of Halley's steps triples the digits.
  constexpr double a = 0.147;
  const Expr is_central = y < 0.5;
  const Expr logarithm = where(is_central, log1p(-y * y), log(rest * (2 - rest)));
  const Expr middle = logarithm / 2 + 2 / (pi * a);
  Expr x = sqrt(max(sqrt(middle * middle - logarithm / a) - middle, 0));
  for (int step = 0; step < 3; ++step) {
    const Expr newton = where(is_central, erf(x) - y, rest - erfc(x)) * exp(x * x) * (std::sqrt(pi) / 2);
    x = x - newton / (x * newton + 1);
  }
  return where(rest == 0, INFINITY, x);
}

struct Fraction {
  Expr numerator;
  Expr denominator;
};

/// first + n1 / (d1 + n2 / (d2 + ...)) by Lentz's method. `first` has the result's shape. A NaN counts as converged.
Expr continued_fraction(const Expr& first, const std::function<Fraction(const Expr& k)>& term) {
  Builder& b = first.builder();
  const auto nonzero = [](const Expr& x) { return where(abs(x) < 1e-300, 1e-300, x); };
  const auto filled = [&](double number, DType dtype) {
    return b.broadcast_to(b.scalar(number, dtype), first.shape());
  };
  const auto next = [&](const Values& state) -> Values {
    const Expr value(b, state[0]);
    const Expr is_open(b, state[3]);
    const Expr k(b, state[4]);
    const auto [numerator, denominator] = term(k);
    const Expr upper = nonzero(denominator + numerator / Expr(b, state[1])).reshaped(first.shape());
    const Expr lower = (1 / nonzero(denominator + numerator * Expr(b, state[2]))).reshaped(first.shape());
    return {where(is_open, value * upper * lower, value), upper, lower, is_open && abs(upper * lower - 1) > 1e-15,
            k + 1};
  };
  const Values start = {nonzero(first), nonzero(first), filled(0, DType::f64), filled(1, DType::boolean),
                        b.scalar(1, DType::f64)};
  return {b, while_loop(b, start, [&](const Values& state) -> Value { return any_of({b, state[3]}); }, next).front()};
}

/// The lower function converges for small x and the upper one for large x. Each gives the other.
Expr incomplete_gamma(const Expr& a, const Expr& x, bool wants_lower) {
  const Expr is_lower = x < a + 1;
  const Expr point = where(a > 0 && x >= 0, x, NAN);
  const Expr fraction = continued_fraction(where(is_lower, a, point + 1 - a), [&](const Expr& k) -> Fraction {
    const Expr half = floor(k / 2);
    return {where(is_lower, where(k % 2 == 0, half, -(a + half)) * point, k * (a - k)),
            where(is_lower, a + k, point + 1 - a + k * 2)};
  });
  const Expr part = where(point == INFINITY, 0, exp(a * log(point) - point - lgamma(a)) / fraction);
  return wants_lower ? where(is_lower, part, 1 - part) : where(is_lower, 1 - part, part);
}

}  // namespace

Expr digamma(const Expr& x) {
  const Expr is_reflected = x <= 0;
  const Expr positive = where(is_reflected, 1 - x, x);
  const Expr far = positive + recurrence_steps;
  std::vector<double> series = {0};
  for (const double number : bernoulli)
    series.insert(series.begin(), number / (2. * static_cast<double>(series.size())));
  Expr sum = log(far) - 0.5 / far - polynomial(1 / (far * far), series);
  for (int k = 0; k < recurrence_steps; ++k) sum = sum - 1 / (positive + k);
  const Expr offset = x - rint(x);
  return where(is_reflected, where(offset == 0, NAN, sum - pi / tan(offset * pi)), sum);
}

Expr hurwitz_zeta(const Expr& x, const Expr& q) {
  // The first terms are summed, with one more for each unit that q is below 0, and Euler and Maclaurin give the rest.
  Builder& b = x.builder();
  const Expr count = where(q < 0 && q > -max_extent, ceil(-q), 0) + recurrence_steps;
  const Expr first = pow(q, -x);
  const auto has_more = [&](const Values& state) -> Value { return any_of(Expr(b, state[1]) < count); };
  const auto add_term = [&](const Values& state) -> Values {
    const Expr k(b, state[1]);
    return {(Expr(b, state[0]) + where(k < count, pow(q + k, -x), 0)).reshaped(first.shape()), k + 1};
  };
  const Expr far = q + count;
  const Expr last = pow(far, -x);
  Expr sum = Expr(b, while_loop(b, {first, b.scalar(1, DType::f64)}, has_more, add_term).front());
  sum = sum + last * (far / (x - 1) + 0.5);
  Expr factor = last * x / (far * 2);
  double order = 2;
  for (const double number : bernoulli) {
    sum = sum + factor * number;
    factor = factor * (x + (order - 1)) * (x + order) / (far * far * ((order + 1) * (order + 2)));
    order += 2;
  }
  const Expr is_pole = q <= 0 && q == floor(q);
  return where(x < 1 || (is_pole && x % 2 != 0 && x != 1), NAN, where(is_pole, INFINITY, sum));
}

Expr polygamma(const Expr& order, const Expr& x) {
  const Expr higher = (order % 2 * 2 - 1) * exp(lgamma(order + 1)) * hurwitz_zeta(order + 1, x);
  return where(order == 0, digamma(x), where(order == floor(order), higher, NAN));
}

Expr inverse_erf(const Expr& x) { return sign(x) * solve_erf(abs(x), 1 - abs(x)); }

Expr normal_quantile(const Expr& p) {
  return sign(p - 0.5) * solve_erf(abs(p * 2 - 1), min(p, 1 - p) * 2) * std::numbers::sqrt2;
}

Expr scaled_bessel_i(int order, const Expr& x) {
  constexpr double crossover = 18;
  std::vector<double> power_series = {1};
  std::vector<double> asymptotic = {1};
  for (int k = 1; k <= 36; ++k) power_series.insert(power_series.begin(), power_series.front() / (k * (k + order)));
  for (int k = 1; k <= 20; ++k) {
    asymptotic.insert(asymptotic.begin(), asymptotic.front() * ((2 * k - 1) * (2 * k - 1) - 4 * order) / (8 * k));
  }
  const Expr size = abs(x);
  const Expr near = polynomial(x * x / 4, power_series) * exp(-size);
  const Expr far = polynomial(1 / size, asymptotic) / sqrt(size * (2 * pi));
  return order == 0 ? where(size < crossover, near, far) : where(size < crossover, near * x / 2, far * sign(x));
}

Expr lower_incomplete_gamma(const Expr& a, const Expr& x) { return where(x == 0, 0, incomplete_gamma(a, x, true)); }
Expr upper_incomplete_gamma(const Expr& a, const Expr& x) { return incomplete_gamma(a, x, false); }

Expr incomplete_beta(const Expr& a, const Expr& b, const Expr& x) {
  // The fraction converges on one side of the mean, and I(a, b, x) = 1 - I(b, a, 1 - x) gives the other.
  const Expr is_mirrored = x > (a + 1) / (a + b + 2);
  const Expr p = where(is_mirrored, b, a);
  const Expr q = where(is_mirrored, a, b);
  const Expr t = where(a > 0 && b > 0 && x >= 0 && x <= 1, where(is_mirrored, 1 - x, x), NAN);
  const Expr fraction = continued_fraction(t * 0 + 1, [&](const Expr& k) -> Fraction {
    const Expr m = floor(k / 2);
    return {where(k % 2 == 0, m * (q - m), -(p + m) * (p + q + m)) * t / ((p + k - 1) * (p + k)), 1};
  });
  const Expr part = exp(lgamma(p + q) - lgamma(p) - lgamma(q) + p * log(t) + q * log1p(-t)) / (p * fraction);
  return where(is_mirrored, 1 - part, part);
}

}  // namespace ingot
