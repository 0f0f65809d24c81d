#pragma once

#include "ir/graph.hpp"

namespace ingot {

/// The reference evaluator: one op at a time, plainly. It defines what a graph means; engines never run on it.
Tensors evaluate(const Graph& graph, std::span<const Tensor> inputs, Bindings bindings);

/// Gives each of `defines` that is alone on an axis of `type` the size that `shape` has there.
void bind_defined(const Shape& defines, const Type& type, const Ints& shape, Bindings& bindings);

/// Binds the symbols from the inputs' shapes, enforces the checks, and evaluates.
Tensors evaluate(const Model& model, std::span<const Tensor> inputs);

/// The value of each symbol, given each input's shape. Throws, naming the input or the node, if the model cannot take
/// those shapes.
Bindings bind_shapes(const Model& model, std::span<const Ints> input_shapes);

}  // namespace ingot
