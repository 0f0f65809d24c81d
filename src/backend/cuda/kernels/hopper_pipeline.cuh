// How Hopper's matrix kernels bring in their operands and multiply them, a block of G::kRowBytes of depth at a time.
#pragma once

#include "gemm_common.cuh"
#include "hopper.cuh"

namespace ingot::hopper {

/// One thread's place in a ring of stages, which the copy engine fills and warps empty.
template <int kStages, int kStageBytes>
struct Ring {
  static constexpr int kBytes = kStages * kStageBytes;
  static constexpr int kBarrierBytes = kStages * 16;

  unsigned base, barriers;
  int stage = 0;
  unsigned lap = 0;

  unsigned address() const { return base + stage * kStageBytes; }
  Barrier filled() const { return {barriers + stage * 16}; }
  Barrier emptied() const { return {barriers + stage * 16 + 8}; }

  void init(int readers) const {
#pragma unroll
    for (int i = 0; i < kStages; ++i) Barrier{barriers + i * 16}.init(1), Barrier{barriers + i * 16 + 8}.init(readers);
  }
  void advance(int count = 1) {
    stage += count % kStages;
    lap ^= count / kStages % 2;
    if (stage >= kStages) stage -= kStages, lap ^= 1;
  }

  /// The producer waits until the stage is free, and announces what will fill it.
  void claim(int bytes = kStageBytes) const {
    emptied().wait(lap ^ 1);
    filled().arrive_expecting(bytes);
  }
  void wait_until_all_emptied() {
    for (int i = 0; i < kStages; ++i, advance()) emptied().wait(lap ^ 1);
  }
  void wait_until_filled() const { filled().wait(lap); }
  /// A warp is done with the stage. The blocks of a pair fill each other's stages, so both must hear of it.
  template <int kPair = 1>
  void release() const {
    const int lane = threadIdx.x % 32;
    if (lane >= kPair) return;
    kPair == 1 ? emptied().arrive() : emptied().arrive_in_block(lane);
  }
};

template <class G>
struct DepthBlocks {
  static constexpr int kChannels = G::kRowBytes / sizeof(typename G::Element);
  static constexpr int kPerTap = ceil_div(G::kChannels, kChannels);
  static constexpr int kCount = G::kTaps * kPerTap;

  /// A block that runs past a tap's channels reads the next tap's weights, which meet zeros on the left.
  static int right_depth(unsigned block) { return block / kPerTap * G::kChannels + block % kPerTap * kChannels; }

  static void copy_left(unsigned to, const TensorMap& map, Barrier done, Corner corner, int3 window, unsigned block) {
    const int channel = block % kPerTap * kChannels;
    if constexpr (G::kWindowed) {
      const unsigned tap = block / kPerTap;
      copy_taps(to, map, done, channel, window.x, window.y, window.z, tap % G::kTapsAcross * G::kDilationX,
                tap / G::kTapsAcross * G::kDilationY);
    } else {
      copy_tile(to, map, done, channel, corner.row, corner.batch);
    }
  }

  /// Starts the products of one block, for slabs of 64 rows. The first block of a tile replaces the sums.
  template <int kSlabs, int kSums>
  static void multiply(typename G::Sum (&sums)[kSlabs][kSums], unsigned left, unsigned right, bool is_first) {
    const auto rows = matrix_descriptor<G::kRowBytes>(left), columns = matrix_descriptor<G::kRowBytes>(right);
    begin_products();
#pragma unroll
    for (int byte = 0; byte < G::kRowBytes; byte += 32) {
#pragma unroll
      for (int slab = 0; slab < kSlabs; ++slab)
        G::wgmma(sums[slab], rows + (slab * 64 * G::kRowBytes + byte) / 16, columns + byte / 16, byte > 0 || !is_first);
    }
    commit_products();
  }
};

/// Keeps the compiler from reading sums before the wait that completes them.
template <class Item, int kCount>
void pin(Item (&sums)[kCount]) {
#pragma unroll
  for (int i = 0; i < kCount; ++i) pin(sums[i]);
}

/// Runs `consume(warp)` in the first kWarps warps, and `produce()` in one thread after them. In a block of three whole
/// warp groups, the producer's hands most of its registers to the other two.
template <int kWarps, bool kSharesRegisters, class Consume, class Produce>
void split_roles(Consume consume, Produce produce) {
  const int warp = __shfl_sync(~0u, threadIdx.x / 32, 0);  // Tells the compiler that branches on it are uniform.
  if (warp < kWarps) {
    if constexpr (kSharesRegisters) asm volatile("setmaxnreg.inc.sync.aligned.u32 232;");
    consume(warp);
  } else {
    if constexpr (kSharesRegisters) asm volatile("setmaxnreg.dec.sync.aligned.u32 40;");
    if (warp == kWarps && is_elected()) produce();
    __syncwarp();
  }
}

}  // namespace ingot::hopper
