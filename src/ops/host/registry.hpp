#pragma once

#include "ir/op.hpp"

namespace ingot {

/// A blank of each op in this folder.
std::vector<Op> host_ops();

}  // namespace ingot
