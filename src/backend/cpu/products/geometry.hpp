#pragma once

#include "ops/window.hpp"

namespace ingot::cpu {

/// A window sliding over channels-last images of known sizes. A matrix is one image, with one tap.
struct Geometry {
  struct Axis {
    int64_t input;
    int64_t output;
    int64_t kernel = 1;
    int64_t stride = 1;
    int64_t dilation = 1;
    int64_t pad = 0;

    /// How many positions the windows cover together, padding included.
    int64_t covered() const { return (output - 1) * stride + (kernel - 1) * dilation + 1; }
    bool is_padded() const { return pad > 0 || covered() - pad > input; }
    bool is_pointwise() const { return kernel == 1 && stride == 1 && pad == 0 && input == output; }
  };

  int64_t images;
  std::vector<Axis> axes;
  int64_t groups;
  int64_t channels;  ///< In each group.

  static Geometry of(const Window& window, const Shape& input, int64_t groups, const Bindings& bindings) {
    const Ints x = evaluate(input, bindings);
    Geometry geometry{x.front(), {}, groups, x.back() / groups};
    for (size_t i = 0; i < window.rank(); ++i) {
      geometry.axes.push_back({x[i + 1], window.output[i].evaluate(bindings), window.kernel[i], window.strides[i],
                               window.dilations[i], window.pads[i].evaluate(bindings)});
    }
    return geometry;
  }

  /// The pixels of the result.
  int64_t rows() const {
    int64_t count = images;
    for (const Axis& axis : axes) count *= axis.output;
    return count;
  }
};

}  // namespace ingot::cpu
