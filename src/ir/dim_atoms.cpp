// The operations that a polynomial cannot express, each simplified as far as can be proved.
#include <algorithm>
#include <array>
#include <numeric>

#include "ir/dim.hpp"
#include "ir/dim_bounds.hpp"

namespace ingot {
namespace {

using Kind = Atom::Kind;

Dim make_atom(Kind kind, const Dim& a, const Dim& b) {
  constexpr auto names = std::to_array<std::string_view>({"", "floordiv", "min", "max", "broadcast"});
  const Bounds bounds = combined_bounds(kind, a.bounds(), b.bounds());
  if (bounds.low == bounds.high) return bounds.low;
  std::string text = format("{}({}, {})", names.at(static_cast<size_t>(kind)), a, b);
  return Dim(std::make_shared<const Atom>(Atom{kind, std::move(text), bounds, a, b}));
}

Dim make_commutative(Kind kind, const Dim& a, const Dim& b) {
  // f(f(x, y), x) = f(x, y)
  const auto absorbs = [&](const Dim& whole, const Dim& part) {
    const Atom* atom = whole.atom();
    return atom && atom->kind == kind && (atom->left == part || atom->right == part);
  };
  if (absorbs(a, b)) return a;
  if (absorbs(b, a)) return b;
  return a.text() < b.text() ? make_atom(kind, a, b) : make_atom(kind, b, a);
}

int64_t floor_div(int64_t a, int64_t b) {
  if (b == 0) return 0;
  if (b == -1) return (-Dim(a)).value();
  return a / b - (a % b != 0 && (a < 0) != (b < 0) ? 1 : 0);
}

Dim scaled_down(const Dim& a, int64_t factor) {
  std::vector<Term> terms = a.terms();
  for (Term& term : terms) term.coefficient /= factor;
  return {floor_div(a.offset(), factor), std::move(terms)};
}

Dim divide_by_constant(const Dim& a, int64_t divisor) {
  if (const Bounds range = a.bounds(); floor_div(range.low, divisor) == floor_div(range.high, divisor)) {
    return floor_div(range.low, divisor);
  }
  // Whole multiples leave the quotient. What stays inside never grows, so kernels can compute it in 32 bits.
  const Dim whole = scaled_down(a, divisor);
  const Dim rest = a - whole * divisor;
  if (rest.is_constant()) return whole;

  // (g*x + k) / (g*c) = (x + k/g) / c
  int64_t common = divisor;
  for (const Term& term : rest.terms()) common = std::gcd(common, term.coefficient);
  if (common > 1) return whole + scaled_down(rest, common) / (divisor / common);

  // (x/b + k) / c = (x + b*k) / (b*c)
  const Dim varying = rest - rest.offset();
  if (const Atom* inner = varying.atom(); inner && inner->kind == Kind::floordiv) {
    if (const int64_t b = inner->right.constant().value_or(0); b > 0 && b <= max_extent / divisor) {
      return whole + (inner->left + rest.offset() * b) / (b * divisor);
    }
  }
  return whole + make_atom(Kind::floordiv, rest, divisor);
}

std::optional<Term> divide_term(Term term, const Term& divisor) {
  if (term.coefficient % divisor.coefficient != 0) return std::nullopt;
  term.coefficient /= divisor.coefficient;
  for (const AtomPtr& factor : divisor.factors) {
    const auto found = std::ranges::find(term.factors, factor->text, &Atom::text);
    if (found == term.factors.end()) return std::nullopt;
    term.factors.erase(found);
  }
  return term;
}

/// Long division by the leading term. The quotient counts only if nothing remains or the divisor is one term.
Dim divide_by_polynomial(const Dim& a, const Dim& divisor) {
  Dim whole = 0;
  Dim rest = a;
  for (size_t i = 0; i < rest.terms().size();) {
    const auto part = divide_term(rest.terms()[i], divisor.terms().front());
    if (!part) {
      ++i;
      continue;
    }
    const Dim step(0, {*part});
    whole = whole + step;
    rest = rest - step * divisor;
    i = 0;
  }
  if (rest == 0) return whole;
  if (divisor.terms().size() > 1 || divisor.offset() != 0) return make_atom(Kind::floordiv, a, divisor);
  return whole + make_atom(Kind::floordiv, rest, divisor);
}

}  // namespace

Dim operator/(const Dim& a, const Dim& b) {
  if (!b.is_constant()) return divide_by_polynomial(a, b);
  if (a.is_constant() || b == 0) return floor_div(a.offset(), b.value());
  if (b == 1) return a;
  return b.value() < 0 ? -a / -b : divide_by_constant(a, b.value());
}

Dim operator%(const Dim& a, const Dim& b) { return a - a / b * b; }

Dim ceil_div(const Dim& a, const Dim& b) { return (a + b - 1) / b; }

Dim min(const Dim& a, const Dim& b) {
  if (a.is_constant() && b.is_constant()) return std::min(a.value(), b.value());
  const Bounds gap = (a - b).bounds();
  if (gap.high <= 0) return a;
  return gap.low >= 0 ? b : make_commutative(Kind::min, a, b);
}

Dim max(const Dim& a, const Dim& b) {
  if (a.is_constant() && b.is_constant()) return std::max(a.value(), b.value());
  const Bounds gap = (a - b).bounds();
  if (gap.low >= 0) return a;
  return gap.high <= 0 ? b : make_commutative(Kind::max, a, b);
}

/// Whether `a` is 1 whenever `b` is, so that it can only follow `b`. A table of positions sliced to the length of the
/// input has such a size, and so has each part of an earlier broadcast.
static bool follows(const Dim& a, const Dim& b) {
  if (a == b || a == 1) return true;
  if (const Atom* joint = b.atom(); joint && joint->kind == Kind::broadcast) {
    if (follows(a, joint->left) || follows(a, joint->right)) return true;
  }
  const Atom* least = a.atom();
  if (!least || least->kind != Kind::min) return false;
  const auto caps = [&](const Dim& limit, const Dim& x) { return limit.bounds().low >= 1 && follows(x, b); };
  return caps(least->left, least->right) || caps(least->right, least->left);
}

Dim broadcast(const Dim& a, const Dim& b) {
  if (follows(b, a)) return a;
  if (follows(a, b)) return b;
  if (provably_different(a, 1)) return a;
  return provably_different(b, 1) ? b : make_commutative(Kind::broadcast, a, b);
}

Dim combine(Kind kind, const Dim& a, const Dim& b) {
  if (kind == Kind::floordiv) return a / b;
  if (kind == Kind::min) return min(a, b);
  return kind == Kind::max ? max(a, b) : broadcast(a, b);
}

int64_t combine(Kind kind, int64_t a, int64_t b) {
  if (kind == Kind::floordiv) return floor_div(a, b);
  if (kind == Kind::broadcast) return a == 1 ? b : a;
  return kind == Kind::min ? std::min(a, b) : std::max(a, b);
}

}  // namespace ingot
