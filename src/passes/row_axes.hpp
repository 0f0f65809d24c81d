// Along which axes an op treats every position alike, and apart from the others.
#pragma once

#include "ir/graph.hpp"

namespace ingot {

/// For each operand, its axis that runs beside one of the result. It has none if every position reads all of it.
using OperandAxes = std::vector<std::optional<size_t>>;

/// Nothing if the op may mix positions along this axis of its results, or tell them apart.
std::optional<OperandAxes> axes_beside(const Node& node, size_t axis);

}  // namespace ingot
