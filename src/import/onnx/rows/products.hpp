#pragma once

#include "import/onnx/node.hpp"

namespace ingot::onnx {

/// The row of Gemm.
Values gemm(Builder& b, OnnxNode& n);

}  // namespace ingot::onnx
