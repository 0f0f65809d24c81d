// An .npz file holds only arrays, so the items of a sequence `x` are its members `x.0`, `x.1` and so on.
#pragma once

#include "ingot/engine.hpp"

namespace ingot::cli {

/// With no members, a sequence is empty, or absent if it is optional.
Arrays gather_sequences(const std::vector<TensorInfo>& inputs, Arrays members);
Arrays spread_sequences(const Arrays& results);

}  // namespace ingot::cli
