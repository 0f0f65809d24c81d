#include "passes/recognize/patterns.hpp"

#include <cmath>

#include "ops/builder.hpp"
#include "ops/movement.hpp"

namespace ingot {

bool is_view(Value x) {
  return x.made_by<Reshape>() || x.made_by<Transpose>() || x.made_by<Broadcast>() || x.made_by<Slice>();
}

std::optional<double> uniform_number(Value x) {
  while (is_view(x)) x = x.operand(0);
  return scalar_of(x);
}

std::optional<WithNumber> with_number(Value x, Fn fn) {
  for (size_t i = 0; applies(x, fn) && i < 2; ++i) {
    if (const auto number = scalar_of(x.operand(1 - i))) return WithNumber{x.operand(i), *number};
  }
  return std::nullopt;
}

std::optional<WithNumber> with_factor(Value x) {
  auto scaled = with_number(x, Fn::mul);
  if (const auto divisor = applies(x, Fn::div) ? scalar_of(x.operand(1)) : std::nullopt) {
    scaled = {x.operand(0), 1 / *divisor};
  }
  return scaled && std::isnormal(static_cast<float>(scaled->number)) ? scaled : std::nullopt;
}

Value unrounded(Value x) {
  if (!x.made_by<Cast>() || !x.operand(0).made_by<Cast>()) return x;
  const Value narrow = x.operand(0);
  const bool is_rounding = narrow.dtype() == DType::f16 || narrow.dtype() == DType::bf16;
  return is_rounding && narrow.operand(0).dtype() == x.dtype() ? narrow.operand(0) : x;
}

bool nearly_equal(double a, double b) { return std::abs(a - b) <= 3e-7 * std::abs(b); }

}  // namespace ingot
