// Made-up inputs, for checking a build that was given no samples.
#pragma once

#include "ingot/array.hpp"
#include "ir/graph.hpp"

namespace ingot::precision {

/// From the most telling to the most likely to be valid for any model.
enum class Style : std::uint8_t { varied, positive, plain };

/// The same for the same `seed`. Throws for an input that is not a tensor of numbers or strings.
Arrays synthetic_inputs(const Model& model, const Bindings& sizes, Style style, unsigned seed);

}  // namespace ingot::precision
