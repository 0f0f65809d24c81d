// Ops that slide a window over a channels-last tensor: [batch, spatial..., channels].
#pragma once

#include "ir/graph.hpp"
#include "ir/scalar.hpp"

namespace ingot {

/// Along each spatial axis, tap k of output o reads position o * stride + k * dilation - pad.
/// Taps outside the input are skipped, so the padding after the input follows from `output` and needs no field.
struct Window {
  Ints kernel;
  Ints strides;
  Ints dilations;
  Shape pads;
  Shape output;

  size_t rank() const { return kernel.size(); }
  /// How many positions the window spans along `axis`.
  int64_t span(size_t axis) const { return (kernel[axis] - 1) * dilations[axis] + 1; }
  /// The padding after an input of `size` that `output` implies. Negative if the end is never read.
  Dim pad_after(size_t axis, const Dim& size) const {
    return (output[axis] - 1) * strides[axis] + span(axis) - size - pads[axis];
  }
  /// Whether each window provably holds an element of an input of this shape, and has no gaps.
  bool always_meets(const Shape& input) const;
  Fields fields() {
    return {
        {"kernel", &kernel}, {"strides", &strides}, {"dilations", &dilations}, {"pads", &pads}, {"output", &output}};
  }
};

/// Correlates input 0 with input 1, a filter of [outputs, kernel..., channels / groups].
struct Conv {
  static constexpr std::string_view name = "conv";
  Window window;
  int64_t groups = 1;
  /// Input element i lies at position i * spacing, with zeros between. Above 1, this is a transposed convolution.
  Ints spacing;
  bool widens = false;  ///< As for MatMul.
  Fields fields();
  Type infer(const Inference& in) const;
  Tensor evaluate(const Evaluation& in) const;
};

/// Folds each window with add or max.
struct Pool {
  static constexpr std::string_view name = "pool";
  Fn fn = Fn::max;
  Window window;
  Fields fields();
  Type infer(const Inference& in) const;
  Tensor evaluate(const Evaluation& in) const;
};

}  // namespace ingot
