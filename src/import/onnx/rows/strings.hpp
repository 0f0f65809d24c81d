// What the rows of other families need for strings and vocabularies.
#pragma once

#include "ops/builder.hpp"

namespace ingot::onnx {

/// Broadcasts.
Value equal_strings(Builder& b, Value x, Value y);

/// For each element of `x`, the int32 place of the first of `keys` that equals it, or else their number.
/// NaN equals NaN. Numbers are searched by kernels, and strings on the host.
Value place_among(Builder& b, Value x, const Tensor& keys);

}  // namespace ingot::onnx
