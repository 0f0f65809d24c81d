// The bits of numbers, by arithmetic alone.
#pragma once

#include "ops/expr.hpp"

namespace ingot {

/// The same bytes as another type, little-endian. A wider type takes the last axis, and a narrower one adds it.
/// A NaN keeps no payload.
Expr bitcast(const Expr& x, DType to);

/// uint8: how many bits of each integer are set.
Expr population_count(const Expr& x);

}  // namespace ingot
