// Activations and norms, spelled in core ops.
#pragma once

#include "ops/builder.hpp"

namespace ingot {

Value relu(Builder& b, Value x);
Value leaky_relu(Builder& b, Value x, Operand slope);
Value elu(Builder& b, Value x, double alpha);
Value selu(Builder& b, Value x, double alpha = 1.6732632423543772, double scale = 1.0507009873554805);
Value softplus(Builder& b, Value x);
Value softsign(Builder& b, Value x);
/// clamp(slope * x + offset, 0, 1)
Value hard_sigmoid(Builder& b, Value x, double slope, double offset);
Value gelu(Builder& b, Value x, bool tanh_approximation);

struct Moments {
  Value mean;
  Value variance;
};

/// The mean and biased variance over `axes`, which stay with size 1.
Moments moments(Builder& b, Value x, const Ints& axes);

/// (x - mean) / sqrt(variance + epsilon) * scale + offset, broadcasting. Scale and offset may be null.
/// The statistics may be wider than `x`; the result has the type of `x`.
Value normalize(Builder& b, Value x, const Moments& statistics, double epsilon, Value scale, Value offset);

/// The same with the statistics of `x` itself over `axes`, and no scale or offset. Unless `centered`, the mean is 0.
Value standardize(Builder& b, Value x, const Ints& axes, double epsilon, bool centered = true);

/// A vector, reshaped to broadcast along `axis` of a tensor of `rank`.
Value along_axis(Builder& b, Value vector, int64_t axis, size_t rank);

/// x / (bias + alpha * sum of squares over the channels from `before` below to `after` above) ^ beta. Channels are
/// last.
Value local_response_norm(Builder& b, Value x, int64_t before, int64_t after, double bias, double alpha, double beta);

}  // namespace ingot
