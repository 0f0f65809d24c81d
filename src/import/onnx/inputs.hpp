// The inputs and outputs of a model.
#pragma once

#include "import/common/import.hpp"
#include "import/onnx/datum.hpp"
#include "import/onnx/schema.hpp"

namespace ingot::onnx {

/// The graph's inputs, less the weights that older files list among them.
Names declared_inputs(const GraphProto& graph);

/// Of a tensor, a sequence of tensors, or an optional of either.
Form declared_form(const ValueInfo& type);

/// Adds the inputs to `model`, with a symbol for each unknown size. Each plain tensor has a shape.
Data add_inputs(Builder& b, Model& model, const std::vector<ValueInfo>& inputs);
void add_output(Builder& b, Model& model, Name name, const Datum& x);

}  // namespace ingot::onnx
