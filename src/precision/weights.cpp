#include "precision/weights.hpp"

#include <algorithm>
#include <cmath>

#include "ops/builder.hpp"
#include "ops/matmul.hpp"
#include "ops/window.hpp"

namespace ingot::precision {
namespace {

/// For each place of the window along `axis`, the part of the outputs for which it meets the input.
std::vector<double> shares_inside(const Conv& conv, size_t axis, const Dim& size) {
  const Window& window = conv.window;
  std::vector<double> shares(window.kernel[axis], 1 / static_cast<double>(conv.spacing[axis]));
  if (conv.spacing[axis] > 1 || !is_static({size, window.pads[axis], window.output[axis]})) return shares;
  const int64_t outputs = window.output[axis].value();
  for (int64_t tap = 0; tap < window.kernel[axis] && outputs > 0; ++tap) {
    int64_t inside = 0;
    for (int64_t output = 0; output < outputs; ++output) {
      const int64_t at = output * window.strides[axis] + tap * window.dilations[axis] - window.pads[axis].value();
      inside += at >= 0 && at < size.value() ? 1 : 0;
    }
    shares[tap] = static_cast<double>(inside) / static_cast<double>(outputs);
  }
  return shares;
}

std::vector<double> tap_shares(const Node& product) {
  std::vector<double> shares = {1};
  const auto* conv = product.op.as<Conv>();
  for (size_t axis = 0; conv && axis < conv->window.rank(); ++axis) {
    const std::vector<double> along = shares_inside(*conv, axis, product.inputs[0].shape()[axis + 1]);
    for (const double outer : std::exchange(shares, {})) {
      for (const double inner : along) shares.push_back(outer * inner);
    }
  }
  return shares;
}

}  // namespace

bool Weights::belong_to(const Node& node) {
  if (!node.op.is<Conv>() && !node.op.is<MatMul>()) return false;
  const Tensor* tensor = constant_of(node.inputs[1]);
  if (!tensor || tensor->dtype() != DType::f32 || tensor->size() == 0) return false;
  return node.op.is<Conv>() || tensor->size() == element_count(std::span(tensor->shape()).last(2));
}

Weights::Weights(const Node& product)
    : tensor_(constant_of(product.inputs[1])),
      is_matrix_(product.op.is<MatMul>()),
      outputs_(is_matrix_ ? tensor_->shape().back() : tensor_->shape().front()),
      channels_per_group_(is_matrix_ ? tensor_->size() / outputs_ : tensor_->shape().back()),
      groups_(is_matrix_ ? 1 : product.op.as<Conv>()->groups),
      taps_(tensor_->size() / (outputs_ * channels_per_group_)) {}

std::vector<float> Weights::peaks(std::span<const float> channel_scales) const {
  std::vector<float> peaks(outputs_);
  const auto* values = tensor_->data<float>();
  for_each([&](size_t place, size_t output, size_t /*tap*/, size_t channel) {
    if (const float magnitude = std::abs(values[place]) * channel_scales[channel]; magnitude > peaks[output])
      peaks[output] = magnitude;
  });
  return peaks;
}

QuantizedWeights quantize_weights(const Weights& weights, std::span<const float> channel_scales, DType dtype) {
  const bool is_integral = dtype == DType::i8;
  std::vector<float> scales = weights.peaks(channel_scales);
  for (float& scale : scales)
    scale = std::max(scale / static_cast<float>(is_integral ? 127 : largest_float8), std::numeric_limits<float>::min());
  Tensor scaled(DType::f32, weights.tensor().shape());
  const auto* values = weights.tensor().data<float>();
  auto* codes = scaled.data<float>();
  weights.for_each([&](size_t place, size_t output, size_t /*tap*/, size_t channel) {
    const float code = values[place] * channel_scales[channel] / scales[output];
    codes[place] = is_integral ? std::rint(code) : code;
  });
  return {scaled.cast(dtype), std::move(scales)};
}

std::vector<float> bias_correction(const Node& product, const QuantizedWeights& quantized,
                                   std::span<const float> channel_scales, const Statistics& input) {
  const Weights weights(product);
  const std::vector<double> shares = tap_shares(product);
  std::vector<double> mean_codes(weights.channels());
  for (size_t c = 0; c < mean_codes.size(); ++c) mean_codes[c] = input.mean(c) / channel_scales[c];
  const Tensor codes = quantized.codes.cast(DType::f32);
  const auto* values = weights.tensor().data<float>();
  std::vector<double> lost(weights.outputs());
  weights.for_each([&](size_t place, size_t output, size_t tap, size_t channel) {
    const float rounded = codes.data<float>()[place] * quantized.scales[output];
    lost[output] += (values[place] * channel_scales[channel] - rounded) * mean_codes[channel] * shares[tap];
  });
  return {lost.begin(), lost.end()};
}

}  // namespace ingot::precision
