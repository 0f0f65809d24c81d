// What can be proved about a Dim from the ranges of its symbols.
#include "ir/dim_bounds.hpp"

#include <algorithm>
#include <numeric>

namespace ingot {
namespace {

using Wide = __int128;

constexpr int64_t lowest = std::numeric_limits<int64_t>::min();
constexpr int64_t highest = std::numeric_limits<int64_t>::max();

int64_t saturate(Wide value) { return static_cast<int64_t>(std::clamp<Wide>(value, lowest, highest)); }

Bounds add(Bounds a, Bounds b) {
  return {a.low == lowest || b.low == lowest ? lowest : saturate(Wide{a.low} + b.low),
          a.high == highest || b.high == highest ? highest : saturate(Wide{a.high} + b.high)};
}

int64_t multiply(int64_t a, int64_t b) {
  const bool unbounded = a == lowest || a == highest || b == lowest || b == highest;
  if (!unbounded || a == 0 || b == 0) return saturate(Wide{a} * b);
  return (a < 0) == (b < 0) ? highest : lowest;
}

Bounds multiply(Bounds a, Bounds b) {
  const auto [low, high] =
      std::minmax({multiply(a.low, b.low), multiply(a.low, b.high), multiply(a.high, b.low), multiply(a.high, b.high)});
  return {low, high};
}

Bounds term_by_term(const Dim& dim) {
  Bounds sum{dim.offset(), dim.offset()};
  for (const Term& term : dim.terms()) {
    Bounds product{term.coefficient, term.coefficient};
    for (const AtomPtr& factor : term.factors) product = multiply(product, factor->bounds);
    sum = add(sum, product);
  }
  return sum;
}

/// A remainder is spelled a - c*floordiv(a, c), whose terms are each far wider than [0, c). This finds one again.
std::optional<Bounds> through_remainder(const Dim& dim) {
  // The outermost quotient goes first, since taking it out can only expose shorter ones.
  const Term* chosen = nullptr;
  for (const Term& term : dim.terms()) {
    const Atom& atom = *term.factors.front();
    if (term.factors.size() != 1 || atom.kind != Atom::Kind::floordiv) continue;
    const int64_t divisor = atom.right.constant().value_or(0);
    if (divisor <= 0 || term.coefficient % divisor != 0) continue;
    if (!chosen || atom.text.size() > chosen->factors.front()->text.size()) chosen = &term;
  }
  if (!chosen) return std::nullopt;
  const AtomPtr& quotient = chosen->factors.front();
  const int64_t divisor = quotient->right.value();
  const int64_t count = -chosen->coefficient / divisor;
  const Dim rest = dim - (quotient->left - Dim(quotient) * divisor) * count;
  return add(rest.bounds(), multiply(Bounds{count, count}, Bounds{0, divisor - 1}));
}

/// Nested quotients merge, which hides the remainder in 2*floordiv(h + 3, 4) - floordiv(h + 1, 2). A multiple of the
/// whole shows it again.
std::optional<Bounds> through_multiple(const Dim& dim) {
  constexpr int64_t small = 1 << 12;
  const auto is_small = [](int64_t number) { return number >= -small && number <= small; };
  if (dim.terms().size() > 3 || !is_small(dim.offset())) return std::nullopt;
  int64_t factor = 1;
  int quotients = 0;
  for (const Term& term : dim.terms()) {
    if (term.factors.size() != 1 || !is_small(term.coefficient)) return std::nullopt;
    const Atom& atom = *term.factors.front();
    if (atom.kind != Atom::Kind::floordiv) continue;
    const int64_t divisor = atom.right.constant().value_or(0);
    if (divisor <= 0 || !is_small(divisor) || !is_small(atom.left.offset())) return std::nullopt;
    factor = std::lcm(factor, divisor / std::gcd(divisor, term.coefficient));
    ++quotients;
  }
  if (quotients < 2 || !is_small(factor)) return std::nullopt;
  const auto multiple = through_remainder(dim * factor);
  if (!multiple || multiple->low == lowest || multiple->high == highest) return std::nullopt;
  return Bounds{-combine(Atom::Kind::floordiv, -multiple->low, factor),
                combine(Atom::Kind::floordiv, multiple->high, factor)};
}

Bounds quotient_bounds(Bounds a, Bounds b) {
  if (b.low < 0) return {lowest, highest};
  const auto divide = [](int64_t x, int64_t y) {
    return x == lowest || x == highest ? x : combine(Atom::Kind::floordiv, x, std::max<int64_t>(y, 1));
  };
  const auto [low, high] =
      std::minmax({divide(a.low, b.low), divide(a.low, b.high), divide(a.high, b.low), divide(a.high, b.high)});
  if (b.low == 0) return {std::min<int64_t>(low, 0), std::max<int64_t>(high, 0)};
  return {low, high};
}

}  // namespace

Bounds Dim::bounds() const {
  const Bounds plain = term_by_term(*this);
  auto other = through_remainder(*this);
  if (!other) other = through_multiple(*this);
  return other ? Bounds{std::max(plain.low, other->low), std::min(plain.high, other->high)} : plain;
}

Bounds combined_bounds(Atom::Kind kind, Bounds a, Bounds b) {
  if (kind == Atom::Kind::floordiv) return quotient_bounds(a, b);
  if (kind == Atom::Kind::min) return {std::min(a.low, b.low), std::min(a.high, b.high)};
  if (kind == Atom::Kind::max) return {std::max(a.low, b.low), std::max(a.high, b.high)};
  return {std::min(a.low, b.low), std::max(a.high, b.high)};
}

bool provably_non_negative(const Dim& a) { return a.bounds().low >= 0; }

bool provably_different(const Dim& a, const Dim& b) {
  const Dim difference = a - b;
  int64_t step = 0;  // 4*n is never 1.
  for (const Term& term : difference.terms()) step = std::gcd(step, term.coefficient);
  const Bounds gap = difference.bounds();
  return gap.low > 0 || gap.high < 0 || (step > 1 && difference.offset() % step != 0);
}

}  // namespace ingot
