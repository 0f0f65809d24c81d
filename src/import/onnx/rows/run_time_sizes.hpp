// Lists of sizes that may arrive as data. Their length decides a rank, so it is fixed.
#pragma once

#include "ops/expr.hpp"

namespace ingot::onnx {

/// The elements of a short integer vector, as sizes. Those that are read from the data cannot be negative.
Shape counts_of(Builder& b, Value counts);

/// Element `place` of a vector. It is a constant if the vector was joined from parts and that one is.
Value element_of(Builder& b, Value vector, int64_t place);

}  // namespace ingot::onnx
