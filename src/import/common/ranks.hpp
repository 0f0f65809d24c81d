// Inputs whose rank the file leaves open.
#pragma once

#include "ir/graph.hpp"

namespace ingot {

/// A model for each choice of ranks for `count` inputs that can be imported, the likeliest first. If none can, the
/// error that most of them share is the one that is not about ranks.
std::vector<Model> import_each_rank(size_t count, const std::function<Model(const Ints& ranks)>& import);

}  // namespace ingot
