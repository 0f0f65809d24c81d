// The matrix kernel for sm_90. One thread drives the copy engine through a ring of stages, and warp groups multiply
// them with wgmma. Blocks either stay resident and walk over the tiles, or split one tile's depth across a cluster.
//
// kTakesTurns: each of two warp groups has a whole tile, so that one's epilogue runs during the other's products.
// kPair: two blocks, one tile above the other, each copy half of the right operand to both.
// kRightStays: a block keeps to the same columns, and their weights stay in shared memory.
#pragma once

#include "hopper_pipeline.cuh"

namespace ingot {

template <class G>
class HopperGemm {
  using Args = typename G::Args;
  using Blocks = hopper::DepthBlocks<G>;

  static constexpr int kWarps = 4 * G::kWarpGroups;
  static constexpr int kTurns = G::kTakesTurns ? 2 : 1;
  static constexpr int kTileWarps = kWarps / kTurns;
  // One wgmma covers a slab of 64 rows. In a tile with fewer, the rest are whatever follows in memory, and are dropped.
  static constexpr int kSlabs = ceil_div(G::kTileRows, kTileWarps * 16);
  static constexpr int kCluster = G::kSplit * G::kPair;
  static constexpr int kLeftBytes = G::kTileRows * G::kRowBytes;
  static constexpr int kRightBytes = G::kTileColumns * G::kRowBytes;

  using Ring = hopper::Ring<G::kStages, kLeftBytes + (G::kRightStays ? 0 : kRightBytes)>;
  using Weights = hopper::Ring<1, G::kRightStays ? Blocks::kCount * kRightBytes : 0>;
  using Epilogue = WarpEpilogue<G, kSlabs, 64, G::kTileColumns>;
  using Sums = typename Epilogue::Sums;

 public:
  static void run(const Args& args) {
    extern __shared__ __align__(1024) char memory[];
    const HopperGemm self(args, memory);
    if (threadIdx.x == 0) self.prepare();
    __syncthreads();
    if constexpr (G::kSplit > 1) hopper::cluster_arrive_relaxed();
    if constexpr (G::kPair > 1) hopper::cluster_arrive(), hopper::cluster_wait();
    hopper::split_roles<kWarps, G::kSharesRegisters>([&](int warp) { self.consume(warp); }, [&] { self.produce(); });
    if (G::kSplit > 1 && threadIdx.x >= kWarps * 32) hopper::cluster_wait(), hopper::cluster_arrive();
  }

 private:
  // The stages, the weights that stay, the parts that other blocks send, then the barriers.
  HopperGemm(const Args& args, char* memory)
      : args_(args),
        ring_{shared_address(memory), shared_address(memory) + Ring::kBytes + Weights::kBytes + G::kInboxBytes},
        weights_{ring_.base + Ring::kBytes, ring_.barriers + Ring::kBarrierBytes},
        inbox_(reinterpret_cast<uint4*>(memory + Ring::kBytes + Weights::kBytes)) {}

  static int part() { return blockIdx.x % G::kSplit; }
  static int place_in_pair() { return blockIdx.x % G::kPair; }
  static int first_block() { return Blocks::kCount * part() / G::kSplit; }
  static int last_block() { return Blocks::kCount * (part() + 1) / G::kSplit; }
  static int first_tile() { return blockIdx.x / kCluster; }
  static int tile_stride() { return gridDim.x / kCluster; }

  Corner corner_at(int tile) const {
    return corner_of<G, G::kTileRows * G::kPair>(args_, tile, G::tiles(args_)).moved(place_in_pair() * G::kTileRows, 0);
  }

  void prepare() const {
    hopper::prefetch(args_.maps[0]);
    hopper::prefetch(args_.maps[1]);
    ring_.init(kTileWarps * G::kPair);
    if constexpr (G::kRightStays) weights_.init(1);
    hopper::publish_barriers();
  }

  void copy_right(unsigned to, hopper::Barrier done, Corner corner, int block) const {
    const int skipped = place_in_pair() * (G::kTileColumns / G::kPair);
    hopper::copy_tile<G::kPair>(to + skipped * G::kRowBytes, args_.maps[1], done, Blocks::right_depth(block),
                                corner.column + skipped, corner.batch);
  }

  void begin_stage(const Ring& ring, Corner corner, int block) const {
    ring.claim();
    if constexpr (!G::kRightStays) copy_right(ring.address() + kLeftBytes, ring.filled(), corner, block);
  }

  void produce() const {
    // Constant weights start arriving while the previous kernel still runs.
    const Corner first = corner_at(first_tile());
    if constexpr (G::kRightStays) {
      weights_.claim();
      for (int i = 0; i < Blocks::kCount; ++i) copy_right(weights_.base + i * kRightBytes, weights_.filled(), first, i);
    }
    int early = G::kConstantRight ? min(G::kStages, last_block() - first_block()) : 0;
    Ring ring = ring_;
    for (int i = 0; i < early; ++i, ring.advance()) begin_stage(ring, first, first_block() + i);
    wait_for_inputs(args_.status);
    ring = ring_;
    for (int tile = first_tile(); tile < G::tiles(args_); tile += tile_stride()) {
      Corner corner = corner_at(tile);
      if (G::kPair > 1 && corner.row >= G::rows(args_)) corner.row = 0;  // The idle half of a pair.
      const int3 window = G::window_of(args_, corner.row);
      for (int block = first_block(); block < last_block(); ++block, ring.advance()) {
        if (early > 0) {
          --early;
        } else {
          begin_stage(ring, corner, block);
        }
        Blocks::copy_left(ring.address(), args_.maps[0], ring.filled(), corner, window, block);
      }
    }
    // A block must stay until the other's last signals have landed in its memory.
    if constexpr (G::kPair > 1) ring.wait_until_all_emptied();
  }

  /// `all_started` runs once the last products are queued.
  template <class Callback>
  void multiply_tile(int warp, Ring& ring, Sums& sums, Callback all_started) const {
    Ring previous = ring;
#pragma unroll 1
    for (int block = first_block(); block < last_block(); ++block, ring.advance()) {
      const unsigned right = G::kRightStays ? weights_.base + block * kRightBytes : ring.address() + kLeftBytes;
      ring.wait_until_filled();
      Blocks::multiply(sums, ring.address() + warp / 4 * kSlabs * 64 * G::kRowBytes, right, block == first_block());
      hopper::wait_for_products<1>();
      if (block > first_block()) previous.template release<G::kPair>();
      previous = ring;
    }
    all_started();
    hopper::wait_for_products<0>();
    previous.template release<G::kPair>();
    hopper::pin(sums);
  }

  static int row_of(int warp) { return warp / 4 * kSlabs * 64 + warp % 4 * 16; }

  void consume(int warp) const {
    wait_for_inputs(args_.status);
    if constexpr (G::kSplit > 1) {
      finish_across_cluster(warp);
    } else {
      walk_tiles(warp % kTileWarps, warp / kTileWarps);
    }
  }

  void walk_tiles(int warp, int turn) const {
    Ring ring = ring_;
    if (turn > 0) ring.advance(Blocks::kCount);
    if constexpr (G::kRightStays) weights_.wait_until_filled();
    for (int tile = first_tile() + turn * tile_stride(); tile < G::tiles(args_); tile += kTurns * tile_stride()) {
      const Corner corner = corner_at(tile).moved(row_of(warp), 0);
      Epilogue epilogue;
      epilogue.fetch(args_, corner);
      if (G::kTakesTurns && tile > first_tile()) hopper::wait_for_turn(turn);
      Sums sums;
      multiply_tile(warp, ring, sums, [&] {
        if (G::kTakesTurns && tile + tile_stride() < G::tiles(args_)) hopper::give_turn(1 - turn);
      });
      if constexpr (G::kTakesTurns) ring.advance(Blocks::kCount);
      if (row_of(warp) < G::kTileRows) epilogue.finish(args_, corner, sums);
    }
  }

  /// A share is one run from each thread of a warp. The blocks take turns to own shares, receive every part of theirs,
  /// and add them in a fixed order.
  void finish_across_cluster(int warp) const {
    static_assert(kSlabs == 1);
    constexpr int kRuns = Epilogue::kRuns, kShares = G::kTileRows / 16 * kRuns, kWords = G::kRun / 4;
    constexpr int kOwned = ceil_div(kShares, kWarps * G::kSplit);
    const Corner corner = corner_at(first_tile());
    const auto owned = [&](int i) { return (i * kWarps + warp) * G::kSplit + part(); };
    const auto place_of = [&](int share) {
      return Epilogue::place_of(corner.moved(share / kRuns * 16, 0), share % kRuns);
    };
    const auto letter = [&](int share, int from, int word) {
      return inbox_ + ((share / G::kSplit * G::kSplit + from) * kWords + word) * 32 + threadIdx.x % 32;
    };
    RunEpilogue<G> epilogues[kOwned];
#pragma unroll
    for (int i = 0; i < kOwned; ++i) epilogues[i].fetch(args_, place_of(owned(i)));

    Ring ring = ring_;
    Sums sums;
    multiply_tile(warp, ring, sums, [] {});
    hopper::cluster_wait();  // Every block has started, so its memory can be written.
#pragma unroll
    for (int i = 0; i < kRuns; ++i) {
      const int share = warp * kRuns + i;
      if (share >= kShares || corner.row + row_of(warp) + i % 2 * 8 >= G::rows(args_)) continue;
      const Run<G> run = run_of<G>(sums[0], i / 2, i % 2);
#pragma unroll
      for (int word = 0; word < kWords; ++word) {
        hopper::store_to_block(share % G::kSplit, shared_address(letter(share, part(), word)),
                               reinterpret_cast<const uint4*>(run.at)[word]);
      }
    }
    hopper::cluster_arrive();
    hopper::cluster_wait();
#pragma unroll
    for (int i = 0; i < kOwned; ++i) {
      if (owned(i) >= kShares) break;
      Run<G> total{};
#pragma unroll
      for (int from = 0; from < G::kSplit; ++from) {
        Run<G> run;
#pragma unroll
        for (int word = 0; word < kWords; ++word)
          reinterpret_cast<uint4*>(run.at)[word] = *letter(owned(i), from, word);
        total.add(run);
      }
      epilogues[i].finish(args_, place_of(owned(i)), total);
    }
  }

  const Args& args_;
  const Ring ring_;
  const Weights weights_;
  uint4* const inbox_;
};

}  // namespace ingot
