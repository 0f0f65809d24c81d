// Convolutions, matrix products and pools on generated code, which serves every size and runs the epilogue too.
#pragma once

#include "backend/cpu/kernel.hpp"

namespace ingot::cpu {

/// For a pool, or a convolution that is depthwise or has narrow groups. Empty for any other step.
Kernel window_kernel(const Step& step, const StepFormat& format, std::span<const Buffer> buffers);

struct PackingKernel {
  Kernel kernel = {};
  std::optional<size_t> packed_input = {};  ///< A constant that it holds in a form of its own, and never reads again.
};

/// For a convolution or a matrix product. Empty for any other step, and for types that only loops compute in.
PackingKernel matrix_kernel(const Step& step, const StepFormat& format, std::span<const Buffer> buffers);

/// For a product with BlockWeights. Empty for any other step.
Kernel block_kernel(const Step& step, const StepFormat& format);

/// For a matrix product in float64. Empty for any other step.
Kernel double_kernel(const Step& step, const StepFormat& format);

}  // namespace ingot::cpu
