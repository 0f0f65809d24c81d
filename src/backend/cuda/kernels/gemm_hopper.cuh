// The matrix kernel for sm_90. One thread drives the copy engine through a ring of stages, and warp groups multiply
// them with wgmma. Blocks either stay resident and walk over the tiles, or split one tile's depth across a cluster.
#pragma once

#include "gemm_common.cuh"
#include "hopper.cuh"

namespace ingot {

template <class G>
class HopperGemm {
  using Args = typename G::Args;

  static constexpr int kWarps = 4 * G::kWarpGroups;
  // One wgmma covers a slab of 64 rows. In a tile with fewer, the rest are whatever follows in memory, and are dropped.
  static constexpr int kSlabs = ceil_div(G::kTileRows, G::kWarpGroups * 64);
  static constexpr int kGroups = G::kTileColumns / kGroupColumns;
  static constexpr int kLeftBytes = G::kTileRows * G::kRowBytes;
  static constexpr int kStageBytes = kLeftBytes + G::kTileColumns * G::kRowBytes;
  static constexpr int kBlockChannels = G::kRowBytes / sizeof(typename G::Element);
  static constexpr int kBlocksPerTap = ceil_div(G::kChannels, kBlockChannels);
  static constexpr int kDepthBlocks = G::kTaps * kBlocksPerTap;

  /// A place in the ring.
  struct Cursor {
    int stage = 0;
    unsigned lap = 0;
    void advance() {
      if (++stage == G::kStages) stage = 0, lap ^= 1;
    }
  };

 public:
  static void run(const Args& args) {
    extern __shared__ __align__(1024) char memory[];
    const HopperGemm self(args, memory);
    const int warp = __shfl_sync(~0u, threadIdx.x / 32, 0);  // Tells the compiler that branches on it are uniform.
    if (warp == kWarps && hopper::is_elected()) self.prepare();
    __syncthreads();
    if constexpr (G::kSplit > 1) hopper::cluster_arrive_relaxed();
    if (warp < kWarps) {
      self.consume(warp);
    } else {
      if (hopper::is_elected()) self.produce();
      __syncwarp();
      if constexpr (G::kSplit > 1) hopper::cluster_wait(), hopper::cluster_arrive(), hopper::cluster_wait();
    }
  }

 private:
  // The stages, then the parts that other blocks send, then the barriers.
  HopperGemm(const Args& args, char* memory)
      : args_(args),
        base_(shared_address(memory)),
        inbox_(reinterpret_cast<float4*>(memory + G::kStages * kStageBytes)) {}

  unsigned left_of(int stage) const { return base_ + stage * kStageBytes; }
  unsigned right_of(int stage) const { return left_of(stage) + kLeftBytes; }
  hopper::Barrier filled(int stage) const { return {left_of(G::kStages) + G::kInboxBytes + stage * 16}; }
  hopper::Barrier emptied(int stage) const { return {filled(stage).address + 8}; }

  static int part() { return blockIdx.x % G::kSplit; }
  static int first_block() { return kDepthBlocks * part() / G::kSplit; }
  static int last_block() { return kDepthBlocks * (part() + 1) / G::kSplit; }
  static int first_tile() { return blockIdx.x / G::kSplit; }

  Corner corner_at(int tile) const { return corner_of<G>(args_, tile, G::tiles(args_)); }

  void prepare() const {
    hopper::prefetch(args_.maps[0]);
    hopper::prefetch(args_.maps[1]);
#pragma unroll
    for (int stage = 0; stage < G::kStages; ++stage) {
      filled(stage).init(1);
      emptied(stage).init(kWarps);
    }
    hopper::publish_barriers();
  }

  /// A block that runs past a tap's channels reads the next tap's weights, which meet zeros on the left.
  void copy_right(int stage, Corner corner, unsigned block) const {
    const int depth = block / kBlocksPerTap * G::kChannels + block % kBlocksPerTap * kBlockChannels;
    filled(stage).arrive_expecting(kStageBytes);
    hopper::copy_tile(right_of(stage), args_.maps[1], filled(stage), depth, corner.column, corner.batch);
  }

  void copy_left(int stage, Corner corner, int3 window, unsigned block) const {
    const int channel = block % kBlocksPerTap * kBlockChannels;
    if constexpr (G::kWindowed) {
      const unsigned tap = block / kBlocksPerTap;
      hopper::copy_taps(left_of(stage), args_.maps[0], filled(stage), channel, window.x, window.y, window.z,
                        tap % G::kTapsAcross * G::kDilationX, tap / G::kTapsAcross * G::kDilationY);
    } else {
      hopper::copy_tile(left_of(stage), args_.maps[0], filled(stage), channel, corner.row, corner.batch);
    }
  }

  void produce() const {
    // Constant weights start arriving while the previous kernel still runs.
    int early = G::kConstantRight ? min(G::kStages, last_block() - first_block()) : 0;
    for (int i = 0; i < early; ++i) copy_right(i, corner_at(first_tile()), first_block() + i);
    wait_for_previous_kernel();
    Cursor cursor;
    for (int tile = first_tile(); tile < G::tiles(args_); tile += gridDim.x / G::kSplit) {
      const Corner corner = corner_at(tile);
      const int3 window = G::window_of(args_, corner.row);
      for (int block = first_block(); block < last_block(); ++block, cursor.advance()) {
        if (early > 0) {
          --early;
        } else {
          emptied(cursor.stage).wait(cursor.lap ^ 1);
          copy_right(cursor.stage, corner, block);
        }
        copy_left(cursor.stage, corner, window, block);
      }
    }
  }

  using Sums = float[kSlabs][G::kTileColumns / 2];

  void multiply_tile(int warp, Cursor& cursor, Sums& sums) const {
    const auto release = [&](int stage) {
      if (threadIdx.x % 32 == 0) emptied(stage).arrive();
    };
    int previous = 0;
#pragma unroll
    for (int i = 0; i < kSlabs * G::kTileColumns / 2; ++i) hopper::pin(sums[i % kSlabs][i / kSlabs] = 0);
#pragma unroll 1
    for (int block = first_block(); block < last_block(); ++block, cursor.advance()) {
      const auto left =
          hopper::matrix_descriptor<G::kRowBytes>(left_of(cursor.stage) + warp / 4 * kSlabs * 64 * G::kRowBytes);
      const auto right = hopper::matrix_descriptor<G::kRowBytes>(right_of(cursor.stage));
      filled(cursor.stage).wait(cursor.lap);
      hopper::begin_products();
#pragma unroll
      for (int byte = 0; byte < G::kRowBytes; byte += 32) {
#pragma unroll
        for (int slab = 0; slab < kSlabs; ++slab) {
          G::wgmma(sums[slab], left + (slab * 64 * G::kRowBytes + byte) / 16, right + byte / 16);
        }
      }
      hopper::commit_products();
      hopper::wait_for_products<1>();
      if (block > first_block()) release(previous);
      previous = cursor.stage;
    }
    hopper::wait_for_products<0>();
    release(previous);
#pragma unroll
    for (int i = 0; i < kSlabs * G::kTileColumns / 2; ++i) hopper::pin(sums[i % kSlabs][i / kSlabs]);
  }

  static int row_of(int warp, int slab) { return (warp / 4 * kSlabs + slab) * 64 + warp % 4 * 16; }

  void consume(int warp) const {
    wait_for_previous_kernel();
    Cursor cursor;
    Sums sums;
    if constexpr (G::kSplit > 1) {
      multiply_tile(warp, cursor, sums);
      finish_across_cluster(warp, sums);
    } else {
      for (int tile = first_tile(); tile < G::tiles(args_); tile += gridDim.x) {
        const Corner corner = corner_at(tile);
        multiply_tile(warp, cursor, sums);
#pragma unroll
        for (int slab = 0; slab < kSlabs && row_of(warp, 0) < G::kTileRows; ++slab)
          finish_rows<G, kGroups>(args_, corner.moved(row_of(warp, slab), 0), sums[slab]);
      }
    }
  }

  /// A share is one octet from each thread of a warp. The blocks take turns to own shares, receive every part of
  /// theirs, and add them in a fixed order.
  void finish_across_cluster(int warp, const Sums& sums) const {
    static_assert(kSlabs == 1);
    constexpr int kShares = G::kTileRows / 16 * kGroups * 2;
    const Corner corner = corner_at(first_tile());
    const auto letter = [&](int share, int from) {
      return inbox_ + (share / G::kSplit * G::kSplit + from) * 64 + threadIdx.x % 32;
    };
    hopper::cluster_wait();  // Every block has started, so its memory can be written.
#pragma unroll
    for (int i = 0; i < kGroups * 2; ++i) {
      const int share = warp * kGroups * 2 + i;
      if (share >= kShares || corner.row + row_of(warp, 0) + i % 2 * 8 >= G::rows(args_)) continue;
      const Octet octet = octet_of(sums[0], i / 2, i % 2);
      hopper::store_to_block(share % G::kSplit, shared_address(letter(share, part())), octet.at);
      hopper::store_to_block(share % G::kSplit, shared_address(letter(share, part()) + 32), octet.at + 4);
    }
    hopper::cluster_arrive();
    hopper::cluster_wait();
#pragma unroll
    for (int turn = 0; turn < ceil_div(kShares, kWarps * G::kSplit); ++turn) {
      const int share = (turn * kWarps + warp) * G::kSplit + part();
      if (share >= kShares) break;
      Octet total{};
#pragma unroll
      for (int from = 0; from < G::kSplit; ++from) {
        const float4 low = letter(share, from)[0], high = letter(share, from)[32];
        total.add({{low.x, low.y, low.z, low.w, high.x, high.y, high.z, high.w}});
      }
      const int i = share % (kGroups * 2);
      finish_octet<G>(args_, corner.moved(row_of(share / (kGroups * 2), 0), 0).octet(i / 2, i % 2), total);
    }
  }

  const Args& args_;
  const unsigned base_;
  float4* const inbox_;
};

}  // namespace ingot
