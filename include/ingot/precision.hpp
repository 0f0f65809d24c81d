#pragma once

#include <cstdint>

namespace ingot {

/// How float32 models compute. Inputs and outputs keep the model's own types at every precision.
enum class Precision : std::uint8_t {
  fp32,  ///< The model's own arithmetic.
  tf32,  ///< Convolutions and matrix products round their operands to TF32.
  fp16,  ///< Activations and weights are stored as float16; sums stay in float32.
};

}  // namespace ingot
