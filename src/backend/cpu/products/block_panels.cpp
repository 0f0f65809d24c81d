#include "backend/cpu/products/block_panels.hpp"

#include <cstring>

#include "backend/cpu/products/microkernel.hpp"
#include "backend/cpu/products/vector.hpp"
#include "backend/cpu/threads.hpp"
#include "backend/cpu/tiles/simd.hpp"
#include "base/file.hpp"

namespace ingot::cpu {
namespace {

using Run = BlockPanels::Run;

template <int lanes, int bits>
struct InVectors {
  static constexpr int vectors = lanes / 4;  // As widest_tile() has it.
  static constexpr int width = vectors * lanes;
  using Floats = typename Unaligned<float, lanes>::Vector;
  using Words = typename Unaligned<std::uint32_t, lanes>::Vector;

  /// Calls `take(v, k, code - zero point)` for each vector of each row of a block, and moves on past it.
  static void read_block(const std::byte*& block, int64_t words, const auto& take) {
    // With these high bits, a small number's own bits are a float that exceeds it by 2^23.
    constexpr std::uint32_t two_to_the_23 = 0x4b000000;
    const auto* zero_bytes = reinterpret_cast<const std::uint8_t*>(block + 4 * width);
    Words zero_points[vectors];
#pragma omp simd
    for (int i = 0; i < width; ++i) reinterpret_cast<std::uint32_t*>(zero_points)[i] = zero_bytes[i] | two_to_the_23;
    block += 5 * width;
    for (int64_t word = 0; word < words; ++word, block += 4 * width) {
#pragma GCC unroll 16
      for (int k = 0; k < 32 / bits; ++k) {
#pragma GCC unroll 4
        for (int v = 0; v < vectors; ++v) {
          const Words code =
              (reinterpret_cast<const Words*>(block)[v] >> k * bits & ((1U << bits) - 1)) | two_to_the_23;
          take(v, word * (32 / bits) + k, reinterpret_cast<Floats>(code) - reinterpret_cast<Floats>(zero_points[v]));
        }
      }
    }
  }

  static void multiply(Run run, const float* x, float* to) {
    Floats totals[vectors] = {};
    for (int64_t block = 0; block < run.blocks; ++block, x += run.words * (32 / bits)) {
      const auto* scales = reinterpret_cast<const Floats*>(run.first);
      Floats sums[vectors] = {};
      read_block(run.first, run.words, [&](int v, int64_t k, const Floats& code) { sums[v] += code * x[k]; });
#pragma GCC unroll 4
      for (int v = 0; v < vectors; ++v) totals[v] += sums[v] * scales[v];
    }
#pragma GCC unroll 4
    for (int v = 0; v < vectors; ++v) reinterpret_cast<Floats*>(to)[v] = totals[v];
  }

  static void expand(Run run, float* to) {
    for (int64_t block = 0; block < run.blocks; ++block, to += run.words * (32 / bits) * width) {
      Floats scales[vectors];
      std::memcpy(scales, run.first, sizeof scales);
      read_block(run.first, run.words, [&](int v, int64_t k, const Floats& code) {
        reinterpret_cast<Floats*>(to)[k * vectors + v] = code * scales[v];
      });
    }
  }
};

struct Functions {
  void (*multiply)(Run, const float*, float*);
  void (*expand)(Run, float*);
};

template <int bits>
Functions functions_for() {
  if (processor().vectors == InstructionSet::avx512)
    return {&Versions<&InVectors<16, bits>::multiply>::avx512, &Versions<&InVectors<16, bits>::expand>::avx512};
  return {&Versions<&InVectors<8, bits>::multiply>::avx2, &Versions<&InVectors<8, bits>::expand>::avx2};
}

Functions functions_for(int64_t bits) {
  if (bits == 2) return functions_for<2>();
  return bits == 4 ? functions_for<4>() : functions_for<8>();
}

}  // namespace

BlockPanels::BlockPanels(const BlockWeights& weights)
    : bits_(weights.bits),
      columns_(weights.columns()),
      width_(int64_t{widest_tile()} * processor().lanes()),
      blocks_(weights.blocks()),
      block_words_(weights.codes.shape().back() / blocks_ / word_bytes) {
  const int64_t bytes = count() * blocks_ * block_bytes();
  memory_ = allocate(bytes);
  any_task(count(), threads_for(static_cast<double>(bytes)), [&](int64_t panel, int /*thread*/) {
    pack(weights, panel);
    return false;
  });
  memory_ = shared_if_repeated(weights.codes.data(), std::move(memory_), bytes);
  release_pages(weights.codes.bytes(), weights.codes.owner());
}

void BlockPanels::pack(const BlockWeights& weights, int64_t panel) const {
  const int64_t used = std::min(width_, columns_ - panel * width_);
  if (used < width_) std::memset(start_of(panel, 0), 0, blocks_ * block_bytes());
  for (int64_t block = 0; block < blocks_; ++block) {
    std::byte* to = start_of(panel, block);
    for (int64_t i = 0; i < used; ++i) {
      const int64_t from = (panel * width_ + i) * blocks_ + block;
      reinterpret_cast<float*>(to)[i] = weights.scales.data<float>()[from];
      to[4 * width_ + i] = weights.zero_points.data()[from];
      for (int64_t word = 0; word < block_words_; ++word) {
        std::memcpy(to + 5 * width_ + (word * width_ + i) * word_bytes,
                    weights.codes.data() + (from * block_words_ + word) * word_bytes, word_bytes);
      }
    }
  }
}

void BlockPanels::multiply(int64_t panel, const float* x, float* sums) const {
  functions_for(bits_).multiply({start_of(panel, 0), blocks_, block_words_}, x, sums);
}

void BlockPanels::expand(int64_t panel, int64_t first_block, int64_t blocks, float* rows) const {
  functions_for(bits_).expand({start_of(panel, first_block), blocks, block_words_}, rows);
}

}  // namespace ingot::cpu
