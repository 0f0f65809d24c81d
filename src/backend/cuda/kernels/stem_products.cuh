// The two ways in which a stem multiplies. Each keeps the weights, and takes the left operand a step at a time.
#pragma once

#include "hopper_pipeline.cuh"
#include "mma.cuh"

namespace ingot {

/// A warp takes 32 columns, and keeps their weights in registers.
template <class G, int kSteps>
class WarpProducts {
 public:
  static constexpr int kColumns = 32;
  struct Memory {};

  WarpProducts(const void* weights, int first_column, Memory&) {
    const int lane = threadIdx.x % 32;
#pragma unroll
    for (int i = 0; i < kSteps * 8; ++i) {
      const int step = i / 8, column = first_column + i / 2 % 4 * 8 + lane / 4;
      words_[step][i % 8] = load<unsigned, 1, true>(weights, (column * kSteps + step) * 8 + i % 2 * 4 + lane % 4).bits;
    }
  }

  template <class LeftAt>
  void multiply(typename G::Sum (&sums)[kColumns / 2], LeftAt left_at) const {
#pragma unroll
    for (int i = 0; i < kColumns / 2; ++i) sums[i] = 0;
#pragma unroll
    for (int step = 0; step < kSteps; ++step) {
      const uint4 left = left_at(step);
#pragma unroll
      for (int n = 0; n < 4; ++n)
        mma<typename G::LeftElement>(sums + n * 4, left, words_[step][n * 2], words_[step][n * 2 + 1]);
    }
  }

 private:
  unsigned words_[kSteps][8];
};

/// On sm_90, the block is one warp group. It takes every column, with the weights in shared memory.
template <class G, int kSteps>
class GroupProducts {
 public:
  static constexpr int kColumns = G::kTileColumns;
  struct Memory {
    uint4 weights[kSteps][kColumns][2];
  };

  GroupProducts(const void* weights, int, Memory& memory) : address_(shared_address(&memory)) {
    // As the copy engine would swizzle rows of 32 bytes.
    share_out<128, kColumns, kSteps * 2>([&](int column, int word) {
      memory.weights[word / 2][column][(word ^ column / 4) % 2] =
          load<unsigned, 4, true>(weights, (column * kSteps * 2 + word) * 4).bits;
    });
    hopper::publish_to_tensor_cores();
  }

  template <class LeftAt>
  void multiply(typename G::Sum (&sums)[kColumns / 2], LeftAt left_at) const {
    uint4 left[kSteps];
#pragma unroll
    for (int step = 0; step < kSteps; ++step) left[step] = left_at(step);
    hopper::begin_products();
#pragma unroll
    for (int step = 0; step < kSteps; ++step)
      G::wgmma(sums, left[step], hopper::matrix_descriptor<32>(address_) + step * kColumns * 2, step > 0);
    hopper::commit_products();
    hopper::wait_for_products<0>();
    hopper::pin(sums);
  }

 private:
  unsigned address_;
};

}  // namespace ingot
