#pragma once

#include "import/tf/node.hpp"

namespace ingot::tf {

/// x[...] in Python, as inputs 1 to 3 and the masks of `n` describe it.
Value strided_slice(Builder& b, TfNode& n, Value x);

}  // namespace ingot::tf
