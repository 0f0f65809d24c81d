// Quantized numbers are plain 8-bit tensors beside a scale and a zero point: real = (code - zero_point) * scale.
#pragma once

#include "ops/builder.hpp"
#include "ops/window.hpp"

namespace ingot {

/// Both broadcast against the tensor; see `spread`.
struct Quantization {
  Value scale;
  Value zero_point = {};  ///< Of any numeric type. Null means 0.
};

/// A scale or zero point made to broadcast against `shape`. It is one number, or one for each place along `axis`. With
/// a `block`, it has the full rank, and each element serves that many places along `axis`. Null stays null.
Value spread(Builder& b, Value parameter, const Shape& shape, int64_t axis, int64_t block = 0);

/// The least and greatest value of an integer type of at most 32 bits.
Bounds integer_range(DType dtype);

/// cast(clamp(round(x / scale) + zero_point)). For a float type, such as f8e4m3, the cast alone rounds and saturates.
/// `range` is narrower than the integer type's own.
Value quantize(Builder& b, Value x, const Quantization& by, DType to, std::optional<Bounds> range = {});
/// The same for `x` that is scaled already.
Value quantize_scaled(Builder& b, Value x, Value zero_point, DType to, std::optional<Bounds> range = {});

/// (cast(codes) - zero_point) * scale, in the type of the scale.
Value dequantize(Builder& b, Value codes, const Quantization& by);

/// The same with parameters that `spread` would take. Constant blocks fold to a constant.
Value dequantize_along(Builder& b, Value codes, const Quantization& by, int64_t axis, int64_t block = 0);

/// The uint8 quantization that just covers 0 and every element of `x`. Both parts are scalars.
Quantization covering_quantization(Builder& b, Value x);

/// An operand of a widening product: int8, uint8, or f8e4m3 with no zero point.
struct Codes {
  Value codes;
  Value zero_point = {};  ///< Null means 0.
};

// Both give the exact int32 sums of (left - zero point) * (right - zero point), or float32 sums of f8e4m3. Each is one
// widening op on the codes, less a correction for each zero point that is not a constant 0.

/// As numpy.matmul. A zero point broadcasts against its operand, and is the same all along the summed axis.
Value widening_matmul(Builder& b, Codes left, Codes right);
/// `conv` gives the geometry, and its padding stands for a real 0. The zero point of `x` is one number, and the
/// filter's is one number or one for each output channel.
Value widening_convolution(Builder& b, Conv conv, Codes x, Codes filter);

}  // namespace ingot
