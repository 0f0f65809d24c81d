// Counts a step's operations and bytes from its graph, so that they mean the same on every backend.
#pragma once

#include "backend/common/kernel_program.hpp"
#include "ingot/inspection.hpp"

namespace ingot::inspection {

struct Counts {
  double products = 0;  ///< The operations of a convolution, a matrix product or attention.
  double others = 0;
  double bytes = 0;
  double weight_bytes = 0;  ///< Those of the bytes that are constants.

  Work work() const { return {products + others, bytes}; }
};

/// One step of a program of kernels.
struct KernelStep {
  const KernelProgram* program;
  size_t index;

  const Step& step() const { return program->kernel_schedule().steps[index]; }
  const Buffer& buffer(BufferId id) const { return program->kernel_schedule().buffers[id]; }

  /// Of one run. `sizes` has every symbol that the step depends on.
  Counts count(const Bindings& sizes) const;
  /// See StepDetail.
  std::string precision() const;
};

/// Such as "fp16" for float16. A type that is no precision keeps its own name.
std::string precision_name(DType dtype);

}  // namespace ingot::inspection
