#pragma once

#include "runtime/compiled_model.hpp"

namespace ingot {

/// What follows from the shapes of a call's inputs.
struct CallShapes {
  std::vector<Sizes> inputs;
  Bindings bindings;
  std::vector<Sizes> outputs;  ///< Empty if callers cannot bring the buffers.
};

/// Throws if the shapes break one of the model's checks.
CallShapes resolve_shapes(const CompiledModel& compiled, std::vector<Sizes> inputs);

/// Throws unless kernels can read and write these arrays where they lie.
void require_buffers(const CompiledModel& compiled, const std::vector<Array>& inputs, const std::vector<Array>& outputs,
                     const CallShapes& shapes);

}  // namespace ingot
