// Picking elements by a coordinate along each of several axes.
#pragma once

#include "ops/builder.hpp"

namespace ingot {

/// The parts of `tuples` along its last axis, whose size must be fixed.
Values coordinates_in(Builder& b, Value tuples);

/// The place that the coordinates name among the leading axes of `x`, merged into one. It is out of range if any is.
Value row_at_coordinates(Builder& b, Value x, const Values& coordinates);

/// x[c0, c1, ...] in NumPy: the coordinates broadcast together, and replace the leading axes of `x`.
/// One outside [0, size) is an error, as it is for Builder::gather.
Value gather_at_coordinates(Builder& b, Value x, const Values& coordinates);

}  // namespace ingot
