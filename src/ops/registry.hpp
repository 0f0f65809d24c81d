#pragma once

#include "ir/op.hpp"

namespace ingot {

/// The op of this name with its fields unset, for the parser to fill. Throws if there is none.
Op blank_op(std::string_view name);

}  // namespace ingot
