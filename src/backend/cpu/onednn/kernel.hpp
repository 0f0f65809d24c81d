#pragma once

#include "backend/cpu/kernel.hpp"

namespace ingot::cpu {

/// Runs a step on oneDNN, or as loops at the sizes that oneDNN has no fast code for.
/// Empty unless the step's anchor is a float32 convolution or matrix product.
Kernel onednn_kernel(const Step& step, std::span<const Buffer> buffers);

}  // namespace ingot::cpu
