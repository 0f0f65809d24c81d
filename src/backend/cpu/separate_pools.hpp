#pragma once

#include "passes/rewrite.hpp"

namespace ingot::cpu {

/// Whether `op` is a max pool whose windows overlap so much that one axis at a time is far less work.
bool is_worth_separating(const Op& op);

/// Such a pool, as one along its last axis and then one along the others.
std::optional<Value> separate_pool(Builder& b, const Match& m);

}  // namespace ingot::cpu
