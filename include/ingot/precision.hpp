#pragma once

#include <cstdint>

namespace ingot {

/// How float32 models compute. Inputs and outputs keep the model's own types at every precision.
enum class Precision : std::uint8_t {
  fp32,  ///< The model's own arithmetic.
  tf32,  ///< Convolutions and matrix products round their operands to TF32.
  fp16,  ///< Activations and weights are stored as float16; sums stay in float32.
  bf16,  ///< The same in bfloat16.
  int8,  ///< Convolutions and matrix products take 8-bit integers, with scales from calibration or from the model.
  fp8,   ///< The same in float8_e4m3fn.
};

}  // namespace ingot
