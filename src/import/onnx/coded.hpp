// Coded types. While a model is imported its values keep them, so they pass through movement and control flow, and
// arithmetic refuses them. `erase_coded_types` then leaves only their uint8 codes.
#pragma once

#include "ops/builder.hpp"

namespace ingot::onnx {

/// The same bytes as another type of the same width.
Tensor retyped(const Tensor& tensor, DType dtype);
/// Between a coded type and its uint8 codes.
Value recoded(Builder& b, Value x, DType to);

/// The numbers that a coded value stands for, as int8 or float32. Any other value, or null, is returned as it is.
Value decoded(Builder& b, Value x);

enum class PowerRounding : std::uint8_t { up, down, nearest };

struct Encoding {
  bool saturates = true;                       ///< For the 8-bit floats, which otherwise overflow to infinity or NaN.
  PowerRounding rounding = PowerRounding::up;  ///< For f8e8m0. The other floats round to nearest even.
};

/// Numbers as a coded type, or as f8e4m3. Integers keep their low bits.
Value encoded(Builder& b, Value x, DType to, Encoding encoding = {});

/// Also fills the model's `coded_types`.
void erase_coded_types(Model& model);

}  // namespace ingot::onnx
