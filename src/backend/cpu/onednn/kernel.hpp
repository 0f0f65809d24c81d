#pragma once

#include "backend/cpu/kernel.hpp"

namespace ingot::cpu {

/// Whether the step is a product of bytes or bfloat16 numbers that is large enough to gain from AMX.
bool suits_amx(const Step& step, const StepFormat& format);

/// For a convolution or a matrix product in float32, bfloat16 or bytes, with the epilogue as a loop after it. Empty for
/// any other step. Bytes are exact only on a processor with VNNI.
Kernel onednn_kernel(const Step& step, const StepFormat& format, std::span<const Buffer> buffers);

}  // namespace ingot::cpu
