// Convolution and pooling as model files describe them. Tensors are channels-last: [batch, spatial..., channels].
// An importer of channels-first data wraps these in `move_axis`, and the layout pass cancels the transposes.
#pragma once

#include "ops/builder.hpp"
#include "ops/window.hpp"

namespace ingot {

enum class Padding : std::uint8_t {
  given,       ///< `before` and `after`.
  same_upper,  ///< Enough for ceil(size / stride) outputs, with the odd one at the end.
  same_lower,  ///< The same, with the odd one at the start.
};

/// Each list has one entry for each spatial axis, or none for the default.
struct WindowOptions {
  Ints strides = {};
  Ints dilations = {};
  Padding padding = Padding::given;
  Ints before = {};
  Ints after = {};
  bool ceil_mode = false;  ///< Keep a last window that hangs over the padding, if it starts before that padding.
};

/// Where the windows lie on an input of this spatial size.
Window window_over(const Shape& input, const Ints& kernel, const WindowOptions& options);
/// The fixed spatial size of a filter.
Ints kernel_of(Value filter);

/// `filter` is [outputs, kernel..., channels / groups].
Value convolution(Builder& b, Value x, Value filter, int64_t groups, const WindowOptions& options);

/// The gradient of `convolution` with respect to an input of spatial size `output`.
/// `filter` is that convolution's: [channels of x, kernel..., outputs / groups].
Value transposed_convolution(Builder& b, Value x, Value filter, int64_t groups, const WindowOptions& options,
                             const Shape& output);

Value max_pool(Builder& b, Value x, const Ints& kernel, const WindowOptions& options);
Value average_pool(Builder& b, Value x, const Ints& kernel, const WindowOptions& options, bool count_padding);

/// [batch, spatial..., taps, channels]: what each window covers, in row-major order, with `fill` outside the input.
Value windows(Builder& b, Value x, const Ints& kernel, const WindowOptions& options, Operand fill);

/// The sizes between the batch and the channels.
Shape spatial_shape(Value x);

}  // namespace ingot
