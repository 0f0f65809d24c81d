// What the matchers share.
#pragma once

#include <optional>

#include "ops/elementwise.hpp"

namespace ingot {

inline bool applies(const Op& op, Fn fn) { return op.is<Map>() && op.as<Map>()->fn == fn; }
inline bool applies(Value x, Fn fn) { return applies(x.node->op, fn); }

/// Whether it only rearranges or repeats the elements of its one operand.
bool is_view(Value x);

/// The number that every element of `x` is, if it is a view of one.
std::optional<double> uniform_number(Value x);

struct WithNumber {
  Value value;
  double number;
};

/// The operands of `x` if it applies the commutative `fn` to a value and a constant of one element.
std::optional<WithNumber> with_number(Value x, Fn fn);

/// The same for a product with a finite number other than 0, or a quotient by one.
std::optional<WithNumber> with_factor(Value x);

/// What was rounded to a half type to give `x`, or else `x`.
Value unrounded(Value x);

/// Whether two constants differ by no more than their rounding to float32.
bool nearly_equal(double a, double b);

}  // namespace ingot
