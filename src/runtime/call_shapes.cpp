#include "runtime/call_shapes.hpp"

#include <algorithm>

#include "ir/evaluate.hpp"
#include "runtime/arguments.hpp"

namespace ingot {

CallShapes resolve_shapes(const CompiledModel& compiled, std::vector<Sizes> inputs) {
  const Model& model = compiled.recipe.model;
  CallShapes shapes{.inputs = std::move(inputs), .bindings = {}, .outputs = {}};
  shapes.bindings = bind_shapes(model, shapes.inputs);
  if (compiled.why_no_buffers) return shapes;
  for (const Value& output : model.graph.outputs) shapes.outputs.push_back(evaluate(output.shape(), shapes.bindings));
  return shapes;
}

void require_buffers(const CompiledModel& compiled, const std::vector<Array>& inputs, const std::vector<Array>& outputs,
                     const CallShapes& shapes) {
  for (size_t i = 0; i < inputs.size(); ++i) require_buffer("input", compiled.inputs[i], inputs[i], compiled.device);
  for (size_t i = 0; i < outputs.size(); ++i) {
    const TensorInfo& tensor = compiled.outputs[i];
    require_buffer("output", tensor, outputs[i], compiled.device);
    if (outputs[i].shape() != shapes.outputs[i]) {
      throw Error({.where = format("output '{}'", tensor.name),
                   .cause = format("its shape is {} but these inputs give {}", outputs[i].shape(), shapes.outputs[i]),
                   .fix = "size the buffer by the context's output_shapes()"});
    }
    const auto overlaps = [&](const Array& other) { return overlap(outputs[i], other); };
    if (std::ranges::any_of(inputs, overlaps) || std::ranges::any_of(std::span(outputs).first(i), overlaps)) {
      throw Error({.where = format("output '{}'", tensor.name),
                   .cause = "it shares memory with an input or with another output",
                   .fix = "give each output a buffer of its own"});
    }
  }
}

}  // namespace ingot
