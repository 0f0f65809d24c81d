// A file can be overwritten while it is mapped, so whatever is read later must be copied out of it first.
#pragma once

#include "ir/op.hpp"

namespace ingot {

/// The tensor itself, or a copy if it lies in a mapped file. All who ask for the same bytes share one copy.
Tensor unmapped(const Tensor& tensor);

/// The same for an op's tensors, but not those of its regions.
Op unmapped(const Op& op);

}  // namespace ingot
