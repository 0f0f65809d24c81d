// What an op asks of the precision of its operands.
#pragma once

#include <unordered_set>

#include "ir/graph.hpp"

namespace ingot {

/// A convolution, a matrix product or attention.
bool is_product(const Node& node);

/// The operands that a product multiplies: all but attention's bias.
std::span<const Value> factors_of(const Node& product);

/// A product of so few terms that it transforms coordinates or angles, if its result is used as such.
bool is_short_product(const Node& node);

/// Adds the values of `graph` that decide an index, an angle or an exact comparison, and so must not be rounded.
/// `exact` starts with the outputs that are known to. The search ends at norms and at all but short products.
void mark_exact(const Graph& graph, std::unordered_set<Value>& exact);

}  // namespace ingot
