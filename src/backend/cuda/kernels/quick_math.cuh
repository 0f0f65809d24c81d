// Scalar functions for results that are stored in 16 bits or fewer. Each is within about 1e-6 of the true value.
#pragma once

namespace ingot::quick {

constexpr float kLog2E = 1.4426950409f;

inline float exp2(float x) {
  asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(x));
  return x;
}

inline float reciprocal(float x) {
  asm("rcp.approx.ftz.f32 %0, %0;" : "+f"(x));
  return x;
}

inline float exp(float x) { return exp2(x * kLog2E); }
inline float div(float a, float b) { return a * (1 / b); }
inline float sigmoid(float x) { return reciprocal(1 + exp2(x * -kLog2E)); }

inline float tanh(float x) { return fabsf(x) < 0x1p-7f ? x : 1 - 2 * reciprocal(1 + exp2(x * (2 * kLog2E))); }

/// A minimax fit of -log2(erfc(x)) / x, which keeps growing past the fitted range.
inline float erf(float x) {
  const float size = fabsf(x);
  const float slope = (((0.00294416f * size - 0.02959004f) * size + 0.14866563f) * size + 0.91850936f) * size;
  return copysignf(1 - exp2(-size * (slope + 1.62788901f)), x);
}

}  // namespace ingot::quick
