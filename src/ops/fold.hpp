#pragma once

#include "ops/builder.hpp"

namespace ingot {

/// What an op with one result comes to, if constants and shapes decide it.
std::optional<Value> fold(Builder& b, const Op& op, const Values& inputs, const Type& result);

}  // namespace ingot
