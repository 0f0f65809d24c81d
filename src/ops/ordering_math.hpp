// The arithmetic of scans, scatters, sorts and box suppression. The CPU and CUDA kernels both compile this file, so it
// uses nothing that NVRTC lacks.
#pragma once

#ifdef __CUDACC_RTC__
#include "scalar_math.hpp"
#else
#include "ir/scalar_math.hpp"
#endif

namespace ingot::ordering {

/// How a new element joins the one before it. `log_add_exp` is log(exp(a) + exp(b)).
enum class Combine : unsigned char { replace, add, mul, min, max, log_add_exp };

template <Combine how, class T>
T combined(T a, T b) {
  if constexpr (how == Combine::add) return scalar::add(a, b);
  if constexpr (how == Combine::mul) return scalar::mul(a, b);
  if constexpr (how == Combine::min) return scalar::min(a, b);
  if constexpr (how == Combine::max) return scalar::max(a, b);
  if constexpr (how == Combine::log_add_exp) {
    // Two equal infinities have no difference.
    return scalar::max(a, b) + scalar::log1p(a == b ? T(1) : scalar::exp(-scalar::abs(a - b)));
  }
  return b;
}

/// The type of a running total, which keeps long sums of floats accurate.
template <class T>
struct Total {
  using Type = T;
};
template <>
struct Total<float> {
  using Type = double;
};

/// An unsigned number that is less for a lesser `value`. NaN is greatest, and the two zeros are equal.
template <class T>
auto sort_key(T value) {
  using Key = decltype([] {
    if constexpr (sizeof(T) > 4) {
      return 0ULL;
    } else {
      return 0U;
    }
  }());
  constexpr Key sign = Key{1} << (8 * sizeof(Key) - 1);
  if constexpr (scalar::is_floating<T>) {
    const auto bits = __builtin_bit_cast(Key, value);
    return value > 0 ? bits | sign : value < 0 ? ~bits : value == 0 ? sign : ~Key{0};
  } else {
    return static_cast<Key>(value) ^ (scalar::is_signed<T> ? sign : 0);
  }
}

/// An element in a sort. No two are equal, and the least comes first.
template <class T>
struct alignas(2 * sizeof(sort_key(T()))) Entry {
  decltype(sort_key(T())) key;
  unsigned place;

  static Entry of(T value, unsigned place, bool greatest_first) {
    return {greatest_first ? ~sort_key(value) : sort_key(value), place};
  }
  bool operator<(const Entry& other) const { return key < other.key || (key == other.key && place < other.place); }
};

/// The first place in [0, count) for which `is_before` is false, if it is true for a prefix.
template <class Test>
int first_not(int count, const Test& is_before) {
  int first = 0;
  while (count > 0) {
    const int half = count / 2;
    const bool goes_right = is_before(first + half);
    first = goes_right ? first + half + 1 : first;
    count = goes_right ? count - half - 1 : half;
  }
  return first;
}

template <class T>
int place_in_sorted(const T* sorted, int length, T value, bool after_equal) {
  return first_not(length, [&](int i) { return after_equal ? !(value < sorted[i]) : sorted[i] < value; });
}

/// Never part of a fused multiply-add, under which a box could overlap itself by more than 1.
inline float area(float height, float width) {
#ifdef __CUDACC_RTC__
  return __fmul_rn(height, width);
#else
  return height * width;
#endif
}

/// Each box is two opposite corners, in any order. An empty one overlaps nothing.
inline float intersection_over_union(const float* a, const float* b) {
  const auto low = [](float p, float q) { return q < p ? q : p; };
  const auto high = [](float p, float q) { return p < q ? q : p; };
  const auto shared = [&](int axis) {
    const float start = high(low(a[axis], a[axis + 2]), low(b[axis], b[axis + 2]));
    return high(low(high(a[axis], a[axis + 2]), high(b[axis], b[axis + 2])) - start, 0);
  };
  const float area_a = scalar::abs(area(a[2] - a[0], a[3] - a[1]));
  const float area_b = scalar::abs(area(b[2] - b[0], b[3] - b[1]));
  if (area_a <= 0 || area_b <= 0) return 0;
  const float intersection = area(shared(0), shared(1));
  return intersection / (area_a + area_b - intersection);
}

/// The operands of a Suppress op, for one class of one image.
struct Boxes {
  const float* geometry;
  const float* scores;
  int count;
  bool has_overlaps;
  float overlap_limit;
  float score_floor;
  float sigma;

  /// From those of the first class of the first image, the ones for row `row` of the scores.
  Boxes of_row(long long row, int rows_per_geometry) const {
    Boxes moved = *this;
    moved.geometry += row / rows_per_geometry * count * (has_overlaps ? count : 4);
    moved.scores += row * count;
    return moved;
  }

  float overlap(long long box, long long kept) const {
    return has_overlaps ? geometry[box * count + kept]
                        : intersection_over_union(geometry + 4 * box, geometry + 4 * kept);
  }

  /// What `score` becomes once the box `kept` is kept. The floor, or less, means that the box is out.
  float lowered(float score, int box, int kept) const {
    const float shared = overlap(box, kept);
    if (sigma > 0) return score * scalar::exp(-0.5F / sigma * shared * shared);
    return shared > overlap_limit ? score_floor : score;
  }

  /// Lowering brings a negative score nearer to 0, but does not move it up in the order.
  float priority(float score, int box) const { return scalar::min(score, scores[box]); }
};

}  // namespace ingot::ordering
