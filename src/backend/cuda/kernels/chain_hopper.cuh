// Two matrix products in one kernel, for sm_90. A block takes a tile of rows through the first product a chunk of
// columns at a time. Each chunk's results, still in registers, are a piece of the second product's depth.
#pragma once

#include "hopper_pipeline.cuh"

namespace ingot {

template <class First, class Second>
class HopperChain {
  using Args = typename First::Args;
  using Blocks = hopper::DepthBlocks<First>;

  static constexpr int kRows = First::kTileRows;
  static constexpr int kWarps = kRows / 16;
  static constexpr int kChunkColumns = First::kTileColumns;
  static constexpr int kChunks = First::kChunks;
  static constexpr int kSecondChannels = Second::kRowBytes / sizeof(typename Second::Element);
  static constexpr int kSecondBlocks = kChunkColumns / kSecondChannels;
  static constexpr int kSecondBlockBytes = Second::kTileColumns * Second::kRowBytes;

  // The left operand's stages stay filled from a tile's first chunk to its last.
  using LeftRing = hopper::Ring<First::kLeftStages, kRows * First::kRowBytes>;
  using FirstRing = hopper::Ring<First::kStages, kChunkColumns * First::kRowBytes>;
  using SecondRing = hopper::Ring<Second::kStages, kSecondBlocks * kSecondBlockBytes>;
  using FirstEpilogue = WarpEpilogue<First, 1, 64, kChunkColumns>;
  using SecondEpilogue = WarpEpilogue<Second, 1, 64, Second::kTileColumns>;

 public:
  static void run(const Args& args) {
    extern __shared__ __align__(1024) char memory[];
    HopperChain self(args, shared_address(memory));
    if (threadIdx.x == 0) self.prepare();
    __syncthreads();
    hopper::split_roles<kWarps, First::kSharesRegisters>([&](int warp) { self.consume(warp); },
                                                         [&] { self.produce(); });
  }

 private:
  HopperChain(const Args& args, unsigned base)
      : args_(args),
        left_{base, base + LeftRing::kBytes + FirstRing::kBytes + SecondRing::kBytes},
        first_{base + LeftRing::kBytes, left_.barriers + LeftRing::kBarrierBytes},
        second_{first_.base + FirstRing::kBytes, first_.barriers + FirstRing::kBarrierBytes} {}

  int tiles() const { return ceil_div(First::rows(args_), kRows); }
  int row_at(int tile) const { return in_cache_order(args_.status, tile, tiles()) * kRows; }

  void prepare() const {
    for (const TensorMap& map : args_.maps) hopper::prefetch(map);
    left_.init(kWarps), first_.init(kWarps), second_.init(kWarps);
    hopper::publish_barriers();
  }

  void copy_first_weights(int chunk, int block) {
    first_.claim();
    hopper::copy_tile(first_.address(), args_.maps[1], first_.filled(), Blocks::right_depth(block),
                      chunk * kChunkColumns, 0);
    first_.advance();
  }

  void copy_second_weights(int chunk) {
    second_.claim();
#pragma unroll
    for (int block = 0; block < kSecondBlocks; ++block) {
      hopper::copy_tile(second_.address() + block * kSecondBlockBytes, args_.maps[2], second_.filled(),
                        chunk * kChunkColumns + block * kSecondChannels, 0, 0);
    }
    second_.advance();
  }

  void produce() {
    // Weights start arriving while the previous kernel still runs.
    int early_first = min(First::kStages, kChunks * Blocks::kCount), early_second = min(Second::kStages, kChunks);
    for (int i = 0; i < early_first; ++i) copy_first_weights(i / Blocks::kCount, i % Blocks::kCount);
    for (int i = 0; i < early_second; ++i) copy_second_weights(i);
    wait_for_inputs(args_.status);
    for (int tile = blockIdx.x; tile < tiles(); tile += gridDim.x) {
      const Corner corner{0, row_at(tile), 0};
      const int3 window = First::window_of(args_, corner.row);

      for (int chunk = 0; chunk < kChunks; ++chunk) {
        for (int block = 0; block < Blocks::kCount; ++block) {
          if (chunk == 0) {
            left_.claim();
            Blocks::copy_left(left_.address(), args_.maps[0], left_.filled(), corner, window, block);
            left_.advance();
          }
          if (early_first-- <= 0) copy_first_weights(chunk, block);
        }
        if (early_second-- <= 0) copy_second_weights(chunk);
      }
    }
  }

  void multiply_first(int warp, int chunk, typename FirstEpilogue::Sums& sums) {
    LeftRing left = left_, previous_left = left;
    FirstRing previous = first_;
    const auto release = [&] {
      previous.release();
      if (chunk == kChunks - 1) previous_left.release();
    };
#pragma unroll 1
    for (int block = 0; block < Blocks::kCount; ++block, left.advance(), first_.advance()) {
      if (chunk == 0) left.wait_until_filled();
      first_.wait_until_filled();
      Blocks::multiply(sums, left.address() + warp / 4 * 64 * First::kRowBytes, first_.address(), block == 0);
      hopper::wait_for_products<1>();
      if (block > 0) release();
      previous = first_, previous_left = left;
    }
    hopper::wait_for_products<0>();
    release();
    hopper::pin(sums);
  }

  /// A run is 16 bytes, and so two steps of depth. The second weights' depth is stored in the order that this gives.
  void multiply_second(const uint4 (&runs)[FirstEpilogue::kRuns], typename SecondEpilogue::Sums& sums) {
    second_.wait_until_filled();
    hopper::begin_products();
#pragma unroll
    for (int step = 0; step < FirstEpilogue::kRuns; ++step) {
      const uint4 upper = runs[step / 2 * 2], lower = runs[step / 2 * 2 + 1];
      const uint4 left =
          step % 2 == 0 ? uint4{upper.x, lower.x, upper.y, lower.y} : uint4{upper.z, lower.z, upper.w, lower.w};
      const int byte = step * 32;
      const unsigned block = second_.address() + byte / Second::kRowBytes * kSecondBlockBytes;
      Second::wgmma(sums[0], left, hopper::matrix_descriptor<Second::kRowBytes>(block) + byte % Second::kRowBytes / 16,
                    true);
    }
    hopper::commit_products();
  }

  void consume(int warp) {
    wait_for_inputs(args_.status);
    FirstEpilogue first;
    first.fetch(args_, {0, row_at(blockIdx.x) + warp * 16, 0});
    for (int tile = blockIdx.x; tile < tiles(); tile += gridDim.x) {
      const Corner corner{0, row_at(tile) + warp * 16, 0};
      const Corner next_tile{0, row_at(min(tile + gridDim.x, tiles() - 1u)) + warp * 16, 0};
      SecondEpilogue second;
      second.fetch(args_, corner);
      typename SecondEpilogue::Sums totals = {};
#pragma unroll 1
      for (int chunk = 0; chunk < kChunks; ++chunk) {
        const Corner at = corner.moved(0, chunk * kChunkColumns);
        typename FirstEpilogue::Sums sums;
        multiply_first(warp, chunk, sums);
        uint4 runs[FirstEpilogue::kRuns];
#pragma unroll
        for (int i = 0; i < FirstEpilogue::kRuns; ++i) {
          first.compute(args_, at, sums, i);
          runs[i] = first.runs[i].packed(args_, FirstEpilogue::place_of(at, i).row < First::rows(args_));
        }
        hopper::pin(totals);
        multiply_second(runs, totals);
        first.fetch(args_, chunk + 1 < kChunks ? at.moved(0, kChunkColumns) : next_tile);
        if constexpr (First::kIsStored) {
#pragma unroll
          for (int i = 0; i < FirstEpilogue::kRuns; ++i)
            store_packed<First>(args_, FirstEpilogue::place_of(at, i), runs[i]);
        }
        hopper::wait_for_products<0>();
        hopper::pin(totals);
        second_.release();
        second_.advance();
      }
      left_.advance(Blocks::kCount);
      second.finish(args_, corner, totals);
    }
  }

  const Args& args_;
  LeftRing left_;
  FirstRing first_;
  SecondRing second_;
};

}  // namespace ingot
