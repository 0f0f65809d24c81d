#pragma once

#include "ir/dim.hpp"

namespace ingot {

/// The range of a compound atom whose operands lie in `a` and `b`.
Bounds combined_bounds(Atom::Kind kind, Bounds a, Bounds b);

}  // namespace ingot
