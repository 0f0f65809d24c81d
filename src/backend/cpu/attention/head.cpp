#include "backend/cpu/attention/head.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>

#include "backend/cpu/tiles/simd.hpp"

namespace ingot::cpu {
namespace {

/// The scores of this many keys stay in the first cache, beside the queries and their sums.
constexpr int64_t key_block = 64;
constexpr float infinity = HUGE_VALF;

/// exp(x) for x <= 0 or NaN, within two units in the last place. What would be subnormal, and so slow, is 0.
float decay(float x) {
  constexpr float lowest = -80;
  constexpr float rounder = 0x1.8p23F;  // Adding it leaves a whole number in the low bits.
  const float bounded = x < lowest ? lowest : x;
  const float shifted = bounded * 1.44269504F + rounder;
  const float twos = shifted - rounder;
  const float r = bounded - twos * 0.693359375F + twos * 2.12194440e-4F;
  const float tail = 1.F / 24 + r * (1.F / 120 + r * (1.F / 720 + r * (1.F / 5040)));
  const float series = 1 + r * (1 + r * (0.5F + r * (1.F / 6 + r * tail)));
  const float result = series * std::bit_cast<float>((std::bit_cast<std::uint32_t>(shifted) + 127) << 23U);
  return x < lowest ? 0 : result;
}

/// The result of a query whose weights are all 0. It is still NaN where a value is, so that bad data shows.
void weigh_with_zeros(const Head& head, float* result) {
  std::fill_n(result, head.value_depth, 0.F);
  for (int64_t key = 0; key < head.keys; ++key) {
    for (int64_t i = 0; i < head.value_depth; ++i) result[i] += 0 * head.v(key, i);
  }
}

template <int lanes>
struct VectorOf {
  using Type [[gnu::vector_size(lanes * sizeof(float)), gnu::may_alias]] = float;
};

/// Every matrix here has a column for each query, so that the softmax needs no sums across a vector, and the keys and
/// values are read one number at a time, in place, whatever their strides.
template <int lanes, int vectors>
class QueryBlock {
 public:
  QueryBlock(const Head& head, float* scratch)
      : head_(head), scores_(scratch), queries_(scores_ + key_block * width), sums_(queries_ + head.depth * width) {}

  void run() {
    transpose_in(head_.q, 0, head_.depth, head_.scale, queries_);
    std::fill_n(sums_, head_.value_depth * width, 0.F);
    largest_.fill(-infinity);
    for (int64_t first = 0; first < head_.keys; first += key_block) {
      const int64_t count = std::min(key_block, head_.keys - first);
      if (is_hidden(first, count)) continue;
      multiply<false>(head_.k.from_row(first), count, head_.depth, queries_, scores_);
      add_bias(first, count);
      turn_into_weights(count);
      multiply<true>(head_.v.from_row(first).transposed(), head_.value_depth, count, scores_, sums_);
    }
    const float* blank = nullptr;
    for (int64_t query = 0; query < head_.queries; ++query) {
      const float factor = head_.final_factor(totals_[query]);
      float* result = head_.result + query * head_.result_stride;
      for (int64_t i = 0; i < head_.value_depth; ++i) result[i] = sums_[i * width + query] * factor;
      if (factor != 0) continue;
      if (blank) {
        std::copy_n(blank, head_.value_depth, result);
      } else {
        weigh_with_zeros(head_, result);
        blank = result;
      }
    }
  }

 private:
  static constexpr int64_t width = int64_t{lanes} * vectors;
  using Row = std::array<float, width>;
  using Vector = typename VectorOf<lanes>::Type;

  /// Columns of `x` become rows. The lanes past the last query repeat it.
  void transpose_in(const Matrix& x, int64_t first, int64_t count, float factor, float* to) const {
    for (int64_t lane = 0; lane < width; ++lane) {
      const Matrix row = x.from_row(std::min(lane, head_.queries - 1));
#pragma GCC unroll 4
      for (int64_t i = 0; i < count; ++i) to[i * width + lane] = row(0, first + i) * factor;
    }
  }

  /// result = a * b, plus the old result times `fading_` if it `accumulates`
  template <bool accumulates>
  void multiply(const Matrix& a, int64_t rows, int64_t depth, const float* b, float* result) const {
    constexpr int tile = vectors == 1 ? 8 : 4;
    int64_t row = 0;
    for (; row + tile <= rows; row += tile) {
      multiply_tile<accumulates, tile>(a.from_row(row), depth, b, result + row * width);
    }
    for (; row < rows; ++row) multiply_tile<accumulates, 1>(a.from_row(row), depth, b, result + row * width);
  }

  template <bool accumulates, int rows>
  void multiply_tile(const Matrix& a, int64_t depth, const float* b, float* result) const {
    // NOLINTNEXTLINE(modernize-avoid-c-arrays): a template argument would lose the vector's attributes
    Vector sums[rows * vectors] = {};
    for (int64_t k = 0; k < depth; ++k) {
      const auto* right = reinterpret_cast<const Vector*>(b + k * width);
#pragma GCC unroll 32
      for (int i = 0; i < rows * vectors; ++i) sums[i] += a(i / vectors, k) * right[i % vectors];
    }
    auto* to = reinterpret_cast<Vector*>(result);
    const auto* fading = reinterpret_cast<const Vector*>(fading_.data());
#pragma GCC unroll 32
    for (int i = 0; i < rows * vectors; ++i) to[i] = accumulates ? to[i] * fading[i % vectors] + sums[i] : sums[i];
  }

  /// Whether a mask leaves these keys no weight for any query. Causal masks hide half of all blocks.
  bool is_hidden(int64_t first, int64_t count) const {
    constexpr float swallowing = -1e30F;
    if (!head_.bias.data) return false;
    const int64_t rows = head_.bias.row_stride == 0 ? 1 : head_.queries;
    for (int64_t row = rows; row-- > 0;) {
      if (!(head_.bias(row, first) <= swallowing)) return false;
      int seen = 0;
#pragma omp simd reduction(+ : seen)
      for (int64_t i = 0; i < count; ++i) seen += head_.bias(row, first + i) <= swallowing ? 0 : 1;
      if (seen > 0) return false;
    }
    return std::ranges::min(largest_) > swallowing / 2;
  }

  void add_bias(int64_t first, int64_t count) {
    const Matrix bias = head_.bias;
    if (!bias.data) return;
    for (int64_t key = 0; bias.row_stride == 0 && key < count; ++key) {
      const float shared = bias(0, first + key);
      if (shared <= head_.hiding_bias) std::fill_n(scores_ + key * width, width, 0.F);
#pragma omp simd
      for (int64_t lane = 0; lane < width; ++lane) scores_[key * width + lane] += shared;
    }
    for (int64_t query = 0; bias.row_stride != 0 && query < head_.queries; ++query) {
      for (int64_t key = 0; head_.hiding_bias < 0 && key < count; ++key) {
        if (bias(query, first + key) <= head_.hiding_bias) scores_[key * width + query] = 0;
      }
#pragma GCC unroll 4
      for (int64_t key = 0; key < count; ++key) scores_[key * width + query] += bias(query, first + key);
    }
  }

  /// One step of the running softmax: weights are relative to the largest score so far, and older ones fade to match.
  void turn_into_weights(int64_t count) {
    float* scores = scores_;
    Row largest = largest_;
    for (int64_t key = 0; key < count; ++key) {
#pragma omp simd
      for (int64_t lane = 0; lane < width; ++lane) {
        const float score = scores[key * width + lane];
        largest[lane] = score > largest[lane] ? score : largest[lane];
      }
    }
    Row shift;
    Row totals = {};
#pragma omp simd
    for (int64_t lane = 0; lane < width; ++lane) {
      shift[lane] = largest[lane] == -infinity ? 0 : largest[lane];
      fading_[lane] = decay(largest_[lane] - shift[lane]);
    }
    for (int64_t key = 0; key < count; ++key) {
#pragma omp simd
      for (int64_t lane = 0; lane < width; ++lane) {
        const float weight = decay(scores[key * width + lane] - shift[lane]);
        scores[key * width + lane] = weight;
        totals[lane] += weight;
      }
    }
#pragma omp simd
    for (int64_t lane = 0; lane < width; ++lane) totals_[lane] = totals_[lane] * fading_[lane] + totals[lane];
    largest_ = largest;
  }

  const Head head_;
  // The scratch memory starts on a cache line.
  float* scores_;   ///< [key_block, width]
  float* queries_;  ///< [depth, width]
  float* sums_;     ///< [value_depth, width]
  Row largest_ = {};
  Row totals_ = {};
  alignas(64) Row fading_ = {};
};

template <int lanes, int vectors>
void attend_in_blocks(const Head& head, float* scratch) {
  if constexpr (vectors > 1) {
    if (head.queries <= int64_t{lanes} * (vectors - 1)) return attend_in_blocks<lanes, vectors - 1>(head, scratch);
  }
  QueryBlock<lanes, vectors>(head, scratch).run();
}

/// A step of decoding has too few queries to fill a vector, so here the vectors run along the depth.
void attend_one_query(const Head& head, float* scratch) {
  float* scores = scratch;
  float* query = scores + head.keys;
  const int64_t depth = head.depth;
  const int64_t value_depth = head.value_depth;
  for (int64_t i = 0; i < depth; ++i) query[i] = head.q(0, i) * head.scale;
  float largest = -infinity;
  for (int64_t key = 0; key < head.keys; ++key) {
    const float* row = &head.k(key, 0);
    float score = 0;
#pragma omp simd reduction(+ : score)
    for (int64_t i = 0; i < depth; ++i) score += query[i] * row[i];
    scores[key] = head.bias.data ? head.biased(score, head.bias(0, key)) : score;
    largest = std::max(largest, scores[key]);
  }
  float total = 0;
#pragma omp simd reduction(+ : total)
  for (int64_t key = 0; key < head.keys; ++key) total += scores[key] = decay(scores[key] - largest);
  const float factor = head.final_factor(total);
  float* result = head.result;
  if (factor == 0) return weigh_with_zeros(head, result);
  std::fill_n(result, value_depth, 0.F);
  for (int64_t key = 0; key < head.keys; ++key) {
    const float* row = &head.v(key, 0);
    const float weight = scores[key] * factor;
#pragma omp simd
    for (int64_t i = 0; i < value_depth; ++i) result[i] += weight * row[i];
  }
}

}  // namespace

HeadMethod choose_method(const Head& sizes, bool has_dense_rows) {
  if (sizes.queries <= 2 && has_dense_rows) {
    return {"single queries", 1, 1, static_cast<size_t>(sizes.keys + sizes.depth), best_version<attend_one_query>()};
  }
  const auto blocks = [&](int64_t lanes, int64_t vectors, auto run) {
    const auto floats = static_cast<size_t>((key_block + sizes.depth + sizes.value_depth) * lanes * vectors);
    return HeadMethod{"blocks", lanes, vectors, floats, run};
  };
  if (processor().vectors == InstructionSet::avx512) return blocks(16, 4, &Versions<attend_in_blocks<16, 4>>::avx512);
  if (processor().vectors == InstructionSet::avx2) return blocks(8, 3, &Versions<attend_in_blocks<8, 3>>::avx2);
  return blocks(4, 2, &Versions<attend_in_blocks<4, 2>>::baseline);
}

}  // namespace ingot::cpu
