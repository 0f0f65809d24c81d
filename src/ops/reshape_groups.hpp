#pragma once

#include "ir/type.hpp"

namespace ingot {

/// Runs of axes, on each side of a reshape, that hold the same elements.
struct ReshapeGroup {
  std::span<const Dim> from;
  std::span<const Dim> to;
};

/// The finest such split that can be proved. The groups cover both shapes, in order.
std::vector<ReshapeGroup> reshape_groups(const Shape& from, const Shape& to);

}  // namespace ingot
