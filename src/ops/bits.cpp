#include "ops/bits.hpp"

#include <cmath>
#include <numbers>

namespace ingot {
namespace {

int width_of(DType dtype) { return 8 * static_cast<int>(size_of(dtype)); }

/// The fields of a binary floating-point type, each as the number by which it is multiplied in the bits.
struct FloatFormat {
  explicit FloatFormat(DType dtype)
      : fraction_bits(dtype == DType::f32   ? 23
                      : dtype == DType::f16 ? 10
                                            : 7),
        exponent_unit(std::ldexp(1, fraction_bits)),
        sign_unit(std::ldexp(1, width_of(dtype) - 1)),
        least_exponent(2 - sign_unit / exponent_unit / 2) {
    if (dtype != DType::f64) return;
    throw Error(
        {.cause = "Ingot does not support reading float64 as bits, or bits as float64", .fix = "use float32 there"});
  }
  double infinity() const { return sign_unit - exponent_unit; }

  int fraction_bits;
  double exponent_unit;
  double sign_unit;
  double least_exponent;
};

/// uint64, with zeros above the type's own bits.
Expr bits_of(const Expr& x) {
  const int spare = 64 - width_of(x.dtype());
  if (!is_float(x.dtype())) return x.to(DType::u64) << spare >> spare;
  const FloatFormat format(x.dtype());
  const Expr value = x.to(DType::f64);
  // The nudge is far below the spacing of these types, and far above the error of the logarithm.
  const Expr exponent = max(floor(log(abs(value)) * std::numbers::log2e + 1e-10), format.least_exponent);
  const Expr finite = (exponent - format.least_exponent) * format.exponent_unit +
                      rint(abs(value) * pow(2, format.fraction_bits - exponent));
  const Expr magnitude = where(abs(value) == INFINITY, format.infinity(), finite);
  const Expr sign_bit = (value < 0 || 1 / value < 0).to(DType::f64) * format.sign_unit;
  return where(value == value, magnitude + sign_bit, format.infinity() + format.exponent_unit / 2).to(DType::u64);
}

/// Only the type's own bits count.
Expr from_bits(const Expr& bits, DType dtype) {
  if (!is_float(dtype)) return bits.to(dtype);
  const FloatFormat format(dtype);
  const Expr magnitude = (bits & (format.sign_unit - 1)).to(DType::f64);
  const Expr raised = max(floor(magnitude / format.exponent_unit) - 1, 0);
  const Expr finite =
      (magnitude - raised * format.exponent_unit) * pow(2, raised + (format.least_exponent - format.fraction_bits));
  const Expr size = where(magnitude > format.infinity(), NAN, where(magnitude == format.infinity(), INFINITY, finite));
  return where((bits & format.sign_unit) == 0, size, -size).to(dtype);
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
