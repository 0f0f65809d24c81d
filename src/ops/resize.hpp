// Resizing, spelled as gathers at computed places, so that it fuses like any other loop.
#pragma once

#include "ops/builder.hpp"

namespace ingot {

enum class Rounding : std::uint8_t { floor, ceil, half_down, half_up };

struct Cubic {
  double a = -0.75;              ///< Keys' coefficient.
  bool exclude_outside = false;  ///< Give taps outside the input no weight, instead of repeating its edge.
};

/// The cubic kernel's weight for a tap at `distance`. The two near taps lie within 1, and the other two within 2.
Value keys_weight(Builder& b, Value distance, bool is_near, double a);

// Each samples `x` along one axis at `places`: a float32 vector with one input coordinate for each output element.
// The formats differ only in how they compute those, and ties depend on their exact float arithmetic.

Value sample_nearest(Builder& b, Value x, int64_t axis, Value places, Rounding rounding);
Value sample_linear(Builder& b, Value x, int64_t axis, Value places);
Value sample_cubic(Builder& b, Value x, int64_t axis, Value places, Cubic cubic);

}  // namespace ingot
