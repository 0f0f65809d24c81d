#include "ops/fractions.hpp"

#include <bit>
#include <cmath>

#include "ops/elementwise.hpp"
#include "ops/movement.hpp"

namespace ingot {
namespace {

constexpr int max_depth = 8;
constexpr int64_t max_elements = max_rank;
constexpr int64_t max_denominator = 256;

struct Fraction {
  Dim numerator;
  Dim denominator = 1;  ///< Never negative.

  /// Whether float32 holds it without rounding, for sizes up to 2^16. Only then does further arithmetic on it give
  /// what the model's own would. One last division may round, since that never crosses a whole number.
  bool is_exact() const {
    const int64_t value = denominator.constant().value_or(0);
    return value <= max_denominator && std::has_single_bit(static_cast<std::uint64_t>(value));
  }
};
using Fractions = std::vector<Fraction>;

std::optional<Fraction> fraction_of(double number) {
  if (!(std::abs(number) <= max_extent)) return std::nullopt;
  for (int64_t denominator = 1; denominator <= max_denominator; denominator *= 2) {
    const double numerator = number * static_cast<double>(denominator);
    if (numerator == std::trunc(numerator)) return Fraction{static_cast<int64_t>(numerator), denominator};
  }
  return std::nullopt;
}

std::optional<Fraction> combined(Fn fn, const Fraction& a, const Fraction& b) {
  if (!a.is_exact() || !b.is_exact()) return std::nullopt;
  const Dim common = max(a.denominator, b.denominator);
  const Dim left = a.numerator * (common / a.denominator);
  const Dim right = b.numerator * (common / b.denominator);
  switch (fn) {
    case Fn::add: return Fraction{left + right, common};
    case Fn::sub: return Fraction{left - right, common};
    case Fn::min: return Fraction{min(left, right), common};
    case Fn::max: return Fraction{max(left, right), common};
    case Fn::mul: return Fraction{a.numerator * b.numerator, a.denominator * b.denominator};
    case Fn::div: return provably_non_negative(right) ? std::optional(Fraction{left, right}) : std::nullopt;
    default: return std::nullopt;
  }
}

template <class Element>
std::optional<Fractions> all_or_none(size_t count, Element element) {
  Fractions fractions;
  for (size_t i = 0; i < count; ++i) {
    const std::optional<Fraction> next = element(i);
    if (!next) return std::nullopt;
    fractions.push_back(*next);
  }
  return fractions;
}

std::optional<Fractions> fractions_of(Value x, int depth = 0) {
  const int64_t elements = element_count(x.shape()).constant().value_or(max_elements + 1);
  if (depth > max_depth || elements > max_elements || !is_float(x.dtype()) || is_half(x.dtype())) return std::nullopt;
  const auto count = static_cast<size_t>(elements);
  if (const auto whole = contents_of(x)) return all_or_none(count, [&](size_t i) { return Fraction{(*whole)[i]}; });
  if (const Tensor* tensor = constant_of(x)) {
    return all_or_none(count, [numbers = tensor->to_vector<double>()](size_t i) { return fraction_of(numbers[i]); });
  }
  if (x.made_by<Cast>() || x.made_by<Reshape>()) return fractions_of(x.operand(0), depth + 1);

  const Map* map = x.made_by<Map>();
  if (!map || x.node->inputs.size() != 2 || x.rank() > 1) return std::nullopt;
  const auto left = fractions_of(x.operand(0), depth + 1);
  const auto right = fractions_of(x.operand(1), depth + 1);
  if (!left || !right) return std::nullopt;
  return all_or_none(
      count, [&](size_t i) { return combined(map->fn, (*left)[i % left->size()], (*right)[i % right->size()]); });
}

/// Null unless shapes decide `x`.
template <class Round>
Value rounded_sizes(Builder& b, Value x, DType dtype, Round round) {
  const auto fractions = constant_of(x) ? std::nullopt : fractions_of(x);
  if (!fractions) return {};
  Shape sizes;
  for (const auto& [numerator, denominator] : *fractions) sizes.push_back(round(numerator, denominator));
  return b.symbolic(dtype, evaluate(x.shape(), {}), sizes);
}

}  // namespace

Value round_to_whole(Builder& b, Fn fn, Value x) {
  const auto round = [&](const Dim& n, const Dim& d) { return fn == Fn::floor ? n / d : ceil_div(n, d); };
  const Value sizes = rounded_sizes(b, x, x.dtype(), round);
  return sizes ? sizes : b.apply(fn, {x});
}

Value cast_through_fractions(Builder& b, Value x, DType to) {
  const auto truncate = [](const Dim& n, const Dim& d) { return max(n, 0) / d - max(-n, 0) / d; };
  const Value sizes = to == DType::i32 || to == DType::i64 ? rounded_sizes(b, x, to, truncate) : Value();
  return sizes ? sizes : b.cast(x, to);
}

}  // namespace ingot
