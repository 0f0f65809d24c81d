#pragma once

#include "ops/builder.hpp"

namespace ingot {

/// As numpy.einsum, spelled in transposes, reductions and matrix products. Operands are contracted left to right.
Value einsum(Builder& b, std::string_view equation, const Values& operands);

}  // namespace ingot
