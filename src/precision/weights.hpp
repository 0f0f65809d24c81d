// The constant operand of a convolution or a matrix product, and its 8-bit form.
#pragma once

#include "precision/statistics.hpp"

namespace ingot::precision {

constexpr double largest_float8 = 448;

/// A view of input 1, which is a float32 constant: a filter, or one matrix.
class Weights {
 public:
  static bool belong_to(const Node& node);
  explicit Weights(const Node& product);

  const Tensor& tensor() const { return *tensor_; }
  size_t outputs() const { return outputs_; }
  /// Of input 0.
  size_t channels() const { return channels_per_group_ * groups_; }
  size_t channels_per_group() const { return channels_per_group_; }
  size_t groups() const { return groups_; }
  /// How many terms each sum has.
  size_t depth() const { return taps_ * channels_per_group_; }

  /// Calls `visit(place, output, tap, channel)` for each weight, in the order of their places in memory.
  template <class Visit>
  void for_each(Visit&& visit) const {
    size_t place = 0;
    for (size_t channel = 0; is_matrix_ && channel < channels_per_group_; ++channel) {
      for (size_t output = 0; output < outputs_; ++output) visit(place++, output, 0, channel);
    }
    for (size_t output = 0; !is_matrix_ && output < outputs_; ++output) {
      const size_t first = output / (outputs_ / groups_) * channels_per_group_;
      for (size_t tap = 0; tap < taps_; ++tap) {
        for (size_t channel = first; channel < first + channels_per_group_; ++channel)
          visit(place++, output, tap, channel);
      }
    }
  }

  /// For each output, the largest magnitude of a weight times the scale of its channel.
  std::vector<float> peaks(std::span<const float> channel_scales) const;

 private:
  const Tensor* tensor_;
  bool is_matrix_;
  size_t outputs_;
  size_t channels_per_group_;
  size_t groups_;
  size_t taps_;
};

/// weight * the scale of its channel = code * the scale of its output
struct QuantizedWeights {
  Tensor codes;
  std::vector<float> scales;
};

/// `dtype` is int8 or f8e4m3.
QuantizedWeights quantize_weights(const Weights& weights, std::span<const float> channel_scales, DType dtype);

/// For each output, what the rounding of the weights takes from its mean when input 0 has these statistics.
std::vector<float> bias_correction(const Node& product, const QuantizedWeights& quantized,
                                   std::span<const float> channel_scales, const Statistics& input);

}  // namespace ingot::precision
