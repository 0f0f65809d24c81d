#pragma once

#include <optional>

#include "ir/graph.hpp"

namespace ingot {

/// Index i of a value is element `start + sum(i[k] * strides[k])` of `base`.
struct StridedView {
  Value base;
  Dim start;
  Shape strides;
};

/// Looks through every reshape, transpose, broadcast and slice above `x`, as far as `base` if that is among them.
/// Gives nothing if no strides describe them.
std::optional<StridedView> strided_view(Value x, Value base = {});

/// Whether `x` is sure to be a strided view of a stored tensor in the step of an anchor that reads it many times,
/// whichever of the values on the way fusion decides to store.
bool stays_strided(Value x);

}  // namespace ingot
