// What the standard's quantized ops share with ONNX Runtime's.
#pragma once

#include "import/onnx/node.hpp"
#include "ops/quantization.hpp"

namespace ingot::onnx {

/// The scale at input `index` and the zero point after it, each of which is one number.
Quantization per_tensor(Builder& b, OnnxNode& n, size_t index);

/// Gives a left operand's scale or zero point, which may have one number for each row, an axis for the columns.
Value for_rows(Builder& b, Value parameter);
/// A right operand's scale or zero point broadcasts as it is, unless it is one number, which becomes a scalar.
Value for_columns(Builder& b, Value parameter);

/// cast(sums) * scale, in float32.
Value scaled_sums(Builder& b, Value sums, Value left_scale, Value right_scale);

/// `x`, quantized to cover its own range, times quantized weights. The result is float32.
Value dynamically_quantized_matmul(Builder& b, Value x, Value weights, const Quantization& by);

/// `work(b, operands)`. If they are constants, its steps are let go at once, so that large weights are held only once.
Value folded_apart(Builder& b, const Values& operands, const std::function<Value(Builder&, const Values&)>& work);

}  // namespace ingot::onnx
