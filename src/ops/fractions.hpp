// Sizes that pass through fractions, such as ceil(float(height) / 2). Folding follows only whole numbers, so these
// look back through the arithmetic at the point where it becomes whole again.
#pragma once

#include "ops/builder.hpp"

namespace ingot {

/// Builder::apply, for Fn::floor or Fn::ceil.
Value round_to_whole(Builder& b, Fn fn, Value x);
/// Builder::cast.
Value cast_through_fractions(Builder& b, Value x, DType to);

}  // namespace ingot
