#pragma once

#include "precision/layers.hpp"
#include "runtime/compiled_model.hpp"

namespace ingot::precision {

/// Fills in the share and the wide layers from what the backends will do with the recipe, at these sizes.
void count_multiply_adds(const Recipe& recipe, const Bindings& sizes, const Reasons& reasons, Accuracy& accuracy);

}  // namespace ingot::precision
