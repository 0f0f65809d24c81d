// ONNX puts channels second, and the IR puts them last.
#pragma once

#include "import/onnx/node.hpp"
#include "ops/spatial.hpp"

namespace ingot::onnx {

inline Value channels_last(Builder& b, Value x) { return b.move_axis(x, 1, -1); }
inline Value channels_first(Builder& b, Value x) { return b.move_axis(x, -1, 1); }

/// Reads the node's auto_pad, pads, strides and dilations.
WindowOptions window_options(OnnxNode& n);
/// The same, and its ceil_mode.
WindowOptions pool_options(OnnxNode& n);

/// The weights with their channels last, checked against the node's kernel_shape.
Value filter_of(Builder& b, OnnxNode& n, Value weights);
/// The convolution that the node's attributes describe. `x` and `filter` have their channels last.
Conv convolution_of(OnnxNode& n, Value x, Value filter);

/// The row of Conv.
Values conv(Builder& b, OnnxNode& n);

/// The entry of a list of strides, pads or the like for one of `rank` spatial axes. An empty list gives `fallback`.
int64_t entry_for(const Ints& values, size_t axis, size_t rank, int64_t fallback);

}  // namespace ingot::onnx
