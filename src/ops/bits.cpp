#include "ops/bits.hpp"

#include <cmath>

#include "ops/ordering.hpp"

namespace ingot {
namespace {

int width_of(DType dtype) { return 8 * static_cast<int>(size_of(dtype)); }

/// The layout of a binary floating-point type.
struct FloatFormat {
  explicit FloatFormat(DType dtype)
      : fraction_bits(dtype == DType::f64    ? 52
                      : dtype == DType::f32  ? 23
                      : dtype == DType::f16  ? 10
                      : dtype == DType::bf16 ? 7
                                             : 3),
        sign_bit(width_of(dtype) - 1),
        top_exponent((1 << (sign_bit - fraction_bits)) - 1),
        has_infinity(dtype != DType::f8e4m3) {}

  /// float64: the value of the lowest fraction bit, for each exponent field from 1 up. A table is exact, which a power
  /// function need not be.
  Expr steps(Builder& b) const {
    std::vector<double> table;
    for (int field = 1; field <= top_exponent; ++field) {
      table.push_back(std::ldexp(1, field - top_exponent / 2 - fraction_bits));
    }
    return {b, b.constant(Tensor::of({std::ssize(table)}, table))};
  }
  double exponent_unit() const { return std::ldexp(1, fraction_bits); }
  double infinity() const { return top_exponent * exponent_unit(); }
  /// The bits of the NaN that is written. It is also the least NaN of a type without infinity.
  double nan() const { return infinity() + (has_infinity ? exponent_unit() / 2 : exponent_unit() - 1); }

  int fraction_bits;
  int sign_bit;
  int top_exponent;
  bool has_infinity;
};

/// uint64, with zeros above the type's own bits.
Expr bits_of(const Expr& x) {
  const int spare = 64 - width_of(x.dtype());
  if (!is_float(x.dtype())) return x.to(DType::u64) << spare >> spare;
  Builder& b = x.builder();
  const FloatFormat format(x.dtype());
  const Expr value = x.to(DType::f64);
  const Expr steps = format.steps(b);
  const Expr passed(b, searchsorted(b, steps * format.exponent_unit(), abs(value), /*after_equal=*/true));
  const Expr raised = max(passed - 1, 0);
  const Expr finite =
      (raised.to(DType::u64) << format.fraction_bits) + (abs(value) / steps.at(raised, 0)).to(DType::u64);
  const Expr magnitude = where(abs(value) == INFINITY, format.infinity(), finite);
  const Expr sign = (value < 0 || 1 / value < 0).to(DType::u64) << format.sign_bit;
  return where(value == value, magnitude + sign, format.nan());
}

/// Only the type's own bits count.
Expr from_bits(const Expr& bits, DType dtype) {
  if (!is_float(dtype)) return bits.to(dtype);
  const FloatFormat format(dtype);
  const Expr magnitude = bits << (64 - format.sign_bit) >> (64 - format.sign_bit);
  const Expr raised = max(magnitude >> format.fraction_bits, 1) - 1;
  const Expr finite = (magnitude - (raised << format.fraction_bits)).to(DType::f64) *
                      format.steps(bits.builder()).at(raised.to(DType::i32), 0);
  const Expr size = format.has_infinity ? where(magnitude > format.infinity(), NAN,
                                                where(magnitude == format.infinity(), INFINITY, finite))
                                        : where(magnitude == format.nan(), NAN, finite);
  return where((bits >> format.sign_bit & 1) == 0, size, -size).to(dtype);
}

}  // namespace

Expr bitcast(const Expr& x, DType to) {
  if (x.dtype() == to) return x;
  require(is_numeric(x.dtype()) && is_numeric(to) && to != DType::boolean, "{} cannot be read as {}", x.dtype(), to);
  Builder& b = x.builder();
  const int narrow = std::min(width_of(x.dtype()), width_of(to));
  const int pieces = std::max(width_of(x.dtype()), width_of(to)) / narrow;
  const Expr bits = bits_of(x);
  if (pieces == 1) return from_bits(bits, to);
  const Expr shifts = counting(b, DType::u64, pieces) * narrow;
  if (width_of(to) == narrow) return from_bits(Expr(b, b.unsqueeze(bits, {-1})) >> shifts, to);
  b.checks.equal(x.shape().empty() ? 1 : x.shape().back(), pieces,
                 "the last axis has size {} but the new type takes {}");
  return from_bits({b, b.reduce(Fn::add, bits << shifts, {-1}, false)}, to);
}

Expr population_count(const Expr& x) {
  Builder& b = x.builder();
  const Expr bits = Expr(b, b.unsqueeze(x, {-1})) >> counting(b, x.dtype(), width_of(x.dtype())) & 1;
  return {b, b.reduce(Fn::add, bits.to(DType::u8), {-1}, false)};
}

}  // namespace ingot
