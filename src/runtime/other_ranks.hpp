// A model whose inputs have no fixed rank is imported once for each. One is compiled with the engine, and the others
// when they first arrive.
#pragma once

#include "runtime/compiled_model.hpp"

namespace ingot {

/// The one of the recipe's models that takes these shapes. An input that is left out fits any.
/// Throws if the recipe has several and none fits.
const Model& model_for(const Recipe& recipe, const Shapes& inputs);

/// The engine's own compiled model, or that for the ranks of these inputs.
const CompiledModel& compiled_for(const Engine& engine, const Shapes& inputs);

Shapes shapes_of(const Arrays& arrays);

/// Gives the shape ["..."] to each input and output whose rank differs among the recipe's models.
void mark_open_ranks(const Recipe& recipe, std::vector<TensorInfo>& inputs, std::vector<TensorInfo>& outputs);

}  // namespace ingot
