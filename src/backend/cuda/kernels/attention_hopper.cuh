// Attention for sm_90. Blocks stay resident and walk over tiles of queries, while the copy engine brings in keys and
// values by turns. The weights go from the first product to the second in registers.
#pragma once

#include "attention_rows.cuh"
#include "hopper_pipeline.cuh"

namespace ingot {

template <class G>
class HopperAttention {
  using Args = typename G::Args;

  static constexpr int kWarps = G::kTileRows / 16;
  static constexpr int kKeys = G::kStepKeys;
  // Heads are cut into blocks as wide as the copy engine swizzles.
  static constexpr int kBlockColumns = G::kRowBytes / 2;
  static constexpr int kKeyBlocks = ceil_div(G::kKeySize, kBlockColumns);
  static constexpr int kValueBlocks = ceil_div(G::kValueSize, kBlockColumns);
  static constexpr int kBlockBytes = kKeys * G::kRowBytes;

  using Queries = hopper::Ring<2, kKeyBlocks * G::kTileRows * G::kRowBytes>;
  using Ring = hopper::Ring<G::kStages, (kKeyBlocks > kValueBlocks ? kKeyBlocks : kValueBlocks) * kBlockBytes>;
  using Rows = AttentionRows<G, kKeys, kValueBlocks * kBlockColumns>;

 public:
  static void run(const Args& args) {
    extern __shared__ __align__(1024) char memory[];
    HopperAttention self(args, shared_address(memory));
    if (threadIdx.x == 0) self.prepare();
    __syncthreads();
    hopper::split_roles<kWarps, G::kSharesRegisters>([&](int warp) { self.consume(warp); }, [&] { self.produce(); });
  }

 private:
  HopperAttention(const Args& args, unsigned base)
      : args_(args),
        queries_{base, base + Queries::kBytes + Ring::kBytes},
        ring_{base + Queries::kBytes, queries_.barriers + Queries::kBarrierBytes} {}

  void prepare() const {
    for (const TensorMap& map : args_.maps) hopper::prefetch(map);
    queries_.init(kWarps), ring_.init(kWarps);
    hopper::publish_barriers();
  }

  template <int kBlocks, int kTokens, class To>
  static void copy(To& ring, const TensorMap& map, int token, int2 item_and_head) {
    ring.claim(kBlocks * kTokens * G::kRowBytes);
#pragma unroll
    for (int block = 0; block < kBlocks; ++block) {
      hopper::copy_tokens(ring.address() + block * kTokens * G::kRowBytes, map, ring.filled(), block * kBlockColumns,
                          token, item_and_head.y, item_and_head.x);
    }
    ring.advance();
  }

  void produce() {
    wait_for_inputs(args_.status);
    for (int tile = blockIdx.x; tile < G::tiles(args_); tile += gridDim.x) {
      const Corner corner = corner_of<G>(args_, tile, G::tiles(args_));
      copy<kKeyBlocks, G::kTileRows>(queries_, args_.maps[0], corner.row, G::query_head(args_, corner.batch));
      for (int first = 0; first < G::keys(args_); first += kKeys) {
        copy<kKeyBlocks, kKeys>(ring_, args_.maps[1], first, G::key_head(args_, corner.batch));
        copy<kValueBlocks, kKeys>(ring_, args_.maps[2], first, G::key_head(args_, corner.batch));
      }
    }
  }

  static unsigned long long matrix_at(unsigned address) { return hopper::matrix_descriptor<G::kRowBytes>(address); }

  template <int kCount, class Start>
  void multiply(float (&sums)[kCount], Start start) {
    ring_.wait_until_filled();
    hopper::begin_products();
    start();
    hopper::commit_products();
    hopper::wait_for_products<0>();
    hopper::pin(sums);
    ring_.release();
    ring_.advance();
  }

  void attend(int warp, Corner corner, Rows& rows) {
    typename Rows::Scores biases, scores;
    Rows::load_biases(args_, corner, biases);
    queries_.wait_until_filled();
    multiply(scores, [&] {
      const auto left = matrix_at(queries_.address() + warp / 4 * 64 * G::kRowBytes),
                 right = matrix_at(ring_.address());
#pragma unroll
      for (int column = 0; column < G::kKeySize; column += 16) {
        const int block = column / kBlockColumns, byte = column % kBlockColumns * 2;
        G::multiply_keys(scores, left + (block * G::kTileRows * G::kRowBytes + byte) / 16,
                         right + (block * kBlockBytes + byte) / 16, column > 0);
      }
    });
    rows.weigh(scores, biases, G::keys(args_) - corner.column);
    uint4 weights[kKeys / 16];
#pragma unroll
    for (int step = 0; step < kKeys / 16; ++step) weights[step] = Rows::as_operand(scores + step * 8);
    hopper::pin(rows.sums);
    multiply(rows.sums, [&] {
      const auto right = matrix_at(ring_.address());
#pragma unroll
      for (int i = 0; i < kKeys / 16 * kValueBlocks; ++i) {
        const int step = i / kValueBlocks, block = i % kValueBlocks;
        G::multiply_values(rows.sums + block * kBlockColumns / 2, weights[step],
                           right + (block * kBlockBytes + step * 16 * G::kRowBytes) / 16, true);
      }
    });
  }

  void finish(Corner corner, const Rows& rows) const {
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      const float total = rows.total(half);
#pragma unroll
      for (int group = 0; group < ceil_div(G::kValueSize, 32); ++group) {
        Run<G> run;
#pragma unroll
        for (int e = 0; e < 2; ++e) {
          const float* first = rows.sums + group * 16 + half * 2 + e;
          float spread[4] = {first[0], first[4], first[8], first[12]};
          transpose_in_quad(spread);
#pragma unroll
          for (int i = 0; i < 4; ++i) run.at[i * 2 + e] = spread[i];
        }
        Rows::finish(args_, corner.template run<G>(group, half), run, total);
      }
    }
  }

  void consume(int warp) {
    wait_for_inputs(args_.status);
    for (int tile = blockIdx.x; tile < G::tiles(args_); tile += gridDim.x) {
      const Corner corner = corner_of<G>(args_, tile, G::tiles(args_)).moved(warp * 16, 0);
      Rows rows;
#pragma unroll 1
      for (int first = 0; first < G::keys(args_); first += kKeys) attend(warp, corner.moved(0, first), rows);
      queries_.wait_until_filled();  // Without keys, nothing has waited for it yet.
      queries_.release();
      queries_.advance();
      if (corner.row < G::rows(args_)) finish(corner, rows);
    }
  }

  const Args& args_;
  Queries queries_;
  Ring ring_;
};

}  // namespace ingot
