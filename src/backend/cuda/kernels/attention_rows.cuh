// The running softmax of a warp's 16 queries, which both attention kernels keep while they go through the keys.
#pragma once

#include "gemm_common.cuh"

namespace ingot {

/// Scores and sums lie as tensor cores leave them: element 4t + 2h + e is column 8t + 2 (lane % 4) + e of half h.
inline int column_of(int i) { return i / 4 * 8 + threadIdx.x % 4 * 2 + i % 2; }

template <class G, int kKeys, int kValueColumns>
struct AttentionRows {
  using Args = typename G::Args;
  using Scores = float[kKeys / 2];

  static float masked() { return __uint_as_float(0xff800000); }  // -infinity

  float largest[2] = {masked(), masked()};
  float totals[2] = {};  ///< This thread's part.
  float sums[kValueColumns / 2] = {};

  /// `corner.column` is the first key.
  static void load_biases(const Args& args, Corner corner, Scores& biases) {
#pragma unroll
    for (int i = 0; i < kKeys / 2; ++i) {
      const int row = min(corner.row + i / 2 % 2 * 8 + int(threadIdx.x % 32 / 4), G::rows(args) - 1);
      biases[i] = G::bias(args, corner.batch, row, min(corner.column + column_of(i), G::keys(args) - 1));
    }
  }

  /// exp(score - peak), which is 0 and not NaN while every score is masked. A bias can be the lowest float, so with
  /// one, the scale cannot be left for this exponent.
  static float weight_of(float score, float peak) {
    if (peak == masked()) peak = 0;
    if constexpr (!G::kScalesLate) return quick::exp(score - peak);
    const float factor = G::scale() * quick::kLog2E;
    return quick::exp2(fmaf(score, factor, -peak * factor));
  }

  /// Turns the products with `count` keys into weights, and rescales what has been summed so far.
  void weigh(Scores& scores, const Scores& biases, int count) {
#pragma unroll
    for (int i = 0; i < kKeys / 2 && !G::kScalesLate; ++i) {
      scores[i] = G::hides(biases[i]) ? biases[i] : scores[i] * G::scale() + biases[i];
    }
    if (count < kKeys) {
#pragma unroll
      for (int i = 0; i < kKeys / 2; ++i) scores[i] = column_of(i) < count ? scores[i] : masked();
    }
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      const auto place = [&](int i) { return i / 2 * 4 + half * 2 + i % 2; };
      float peaks[2] = {largest[half], masked()}, parts[2] = {};
#pragma unroll
      for (int i = 0; i < kKeys / 4; ++i) peaks[i % 2] = fmaxf(peaks[i % 2], scores[place(i)]);
      const float peak = fold_team<32, 4, 1>(fmaxf(peaks[0], peaks[1]), [](float a, float b) { return fmaxf(a, b); });
      const float shrink = weight_of(largest[half], peak);
#pragma unroll
      for (int i = 0; i < kKeys / 4; ++i) parts[i % 2] += scores[place(i)] = weight_of(scores[place(i)], peak);
#pragma unroll
      for (int i = 0; i < kValueColumns / 4; ++i) sums[place(i)] *= shrink;
      largest[half] = peak;
      totals[half] = totals[half] * shrink + parts[0] + parts[1];
    }
  }

  /// The weights of 16 keys, as the left operand of a product.
  static uint4 as_operand(const float* weights) {
    using Element = typename G::Element;
    return {narrow_word<Element>(weights), narrow_word<Element>(weights + 2), narrow_word<Element>(weights + 4),
            narrow_word<Element>(weights + 6)};
  }

  float total(int half) const {
    return fold_team<32, 4, 1>(totals[half], [](float a, float b) { return a + b; });
  }

  static void finish(const Args& args, Corner at, Run<G> weighted, float total) {
    const bool is_zero = G::keys(args) == 0 || (G::kZeroMaskedRows && !(total > 0));
    const float inverse = quick::reciprocal(total);
#pragma unroll
    for (int i = 0; i < G::kRun; ++i) weighted.at[i] = is_zero ? 0 : weighted.at[i] * inverse;
    finish_run<G>(args, at, weighted);
  }
};

}  // namespace ingot
