// Reading images between their pixels, at places that differ from one output element to the next.
#pragma once

#include "ops/expr.hpp"

namespace ingot::onnx {

/// One of the places along an axis that an output element blends.
struct Tap {
  Expr place;  ///< int64, within the axis.
  Expr weight;
};
using Taps = std::vector<Tap>;

/// The tap at a whole place. Outside the axis it has no weight.
Tap tap_at(const Expr& whole, const Dim& size, const Expr& weight);
/// The two neighbours of `place`.
Taps linear_taps(const Expr& place, const Dim& size);

/// Weight times pixel, for each combination of a tap from each axis. `images` is [count, spatial..., channels], and
/// `image` picks one. All places broadcast together, and the channels follow them as a new last axis.
std::vector<Expr> weighted_pixels(Value images, const Expr& image, const std::vector<Taps>& taps);
/// Their sum.
Expr blend(Value images, const Expr& image, const std::vector<Taps>& taps);

}  // namespace ingot::onnx
