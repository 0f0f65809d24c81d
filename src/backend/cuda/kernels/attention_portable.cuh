// Attention for every GPU and precision, with no scores stored. A block takes a tile of one head's queries through the
// keys. When there are few queries, several warps share a row's keys.
#pragma once

#include "attention_rows.cuh"
#include "mma.cuh"

namespace ingot {

template <class G>
class PortableAttention {
  using Args = typename G::Args;
  using Element = typename G::Element;

  static constexpr bool kOnTensorCores = sizeof(Element) == 2;
  static constexpr int kRows = G::kTileRows;
  static constexpr int kSlabs = kRows / 16 / G::kRowWarps;
  static constexpr int kThreads = G::kRowWarps * G::kKeyWarps * 32;
  static constexpr int kKeys = G::kWarpKeys;
  static constexpr int kStageKeys = kKeys * G::kKeyWarps;
  static constexpr int kChunkElements = 16 / sizeof(Element);
  static constexpr int kKeyChunks = ceil_div(G::kKeySize, 16) * 16 / kChunkElements;
  static constexpr int kValueColumns = ceil_div(G::kValueSize, 16) * 16;
  static constexpr int kValueChunks = kValueColumns / kChunkElements;

  using Rows = AttentionRows<G, kKeys, kValueColumns>;
  using Scores = typename Rows::Scores[kSlabs];

  // One more chunk in each row staggers the rows over the banks.
  struct Stage {
    uint4 keys[kStageKeys][kKeyChunks + 1];
    uint4 values[kStageKeys][kValueChunks + 1];
  };
  union Memory {
    struct {
      uint4 queries[kRows][kKeyChunks + 1];
      Stage stages[2];
    };
    struct {
      alignas(16) float sums[G::kKeyWarps][kRows][kValueColumns + 8];
      float2 largest_and_total[G::kKeyWarps][kRows];
    };
  };
  static_assert(sizeof(Memory) <= G::kSharedBytes);

 public:
  static void run(const Args& args) {
    extern __shared__ __align__(16) char memory[];
    PortableAttention self(args, *reinterpret_cast<Memory*>(memory));
    wait_for_inputs(args.status);
    self.copy_queries();
    self.copy_keys(0);
    for (int first = 0; first < G::keys(args); first += kStageKeys) {
      Scores biases;
      self.load_biases(first, biases);
      finish_copies();
      if (first + kStageKeys < G::keys(args)) self.copy_keys(first + kStageKeys);
      self.attend(first, biases);
    }
    finish_copies();
    self.publish();
    __syncthreads();
    self.finish();
  }

 private:
  PortableAttention(const Args& args, Memory& memory)
      : args_(args), memory_(memory), corner_(corner_of<G>(args, blockIdx.x, gridDim.x)) {}

  static int lane() { return threadIdx.x % 32; }
  static int key_warp() { return threadIdx.x / 32 % G::kKeyWarps; }
  static int slab_row(int slab) { return (threadIdx.x / 32 / G::kKeyWarps * kSlabs + slab) * 16; }
  static int thread_row(int slab, int half) { return slab_row(slab) + half * 8 + lane() / 4; }
  Stage& stage_of(int first_key) const { return memory_.stages[first_key / kStageKeys % 2]; }

  /// Rows past `count` and elements past kSize become zeros.
  template <int kSize, int kTileRows, int kPitch, class Address>
  void copy_rows(uint4 (&to)[kTileRows][kPitch], int2 head, int first, int count, Address address) const {
    share_out<kThreads, kTileRows, kPitch - 1>([&](int row, int chunk) {
      const bool inside = first + row < count && chunk * kChunkElements < kSize;
      copy_chunk(to[row][chunk],
                 address(args_, head.x, inside ? first + row : 0, head.y) + (inside ? chunk * kChunkElements : 0),
                 inside);
    });
  }

  void copy_queries() const {
    copy_rows<G::kKeySize>(memory_.queries, G::query_head(args_, corner_.batch), corner_.row, G::rows(args_), G::query);
  }
  void copy_keys(int first) const {
    copy_rows<G::kKeySize>(stage_of(first).keys, G::key_head(args_, corner_.batch), first, G::keys(args_), G::key);
    copy_rows<G::kValueSize>(stage_of(first).values, G::key_head(args_, corner_.batch), first, G::keys(args_),
                             G::value);
  }

  void load_biases(int first, Scores& biases) const {
#pragma unroll
    for (int slab = 0; slab < kSlabs; ++slab)
      Rows::load_biases(args_, corner_.moved(slab_row(slab), first + key_warp() * kKeys), biases[slab]);
  }

  void attend(int first, const Scores& biases) {
    const int offset = key_warp() * kKeys, count = G::keys(args_) - first - offset;
    if (corner_.row + slab_row(0) >= G::rows(args_) || count <= 0) return;
    Scores scores = {};
    multiply_keys(stage_of(first).keys + offset, scores);
#pragma unroll
    for (int slab = 0; slab < kSlabs; ++slab) rows_[slab].weigh(scores[slab], biases[slab], count);
    multiply_values(stage_of(first).values + offset, scores);
  }

  void multiply_keys(const uint4 (*keys)[kKeyChunks + 1], Scores& scores) const {
    if constexpr (kOnTensorCores) {
#pragma unroll
      for (int chunk = 0; chunk < kKeyChunks; chunk += 2) {
        uint4 queries[kSlabs];
#pragma unroll
        for (int slab = 0; slab < kSlabs; ++slab)
          queries[slab] = load_left_operand(memory_.queries + slab_row(slab), chunk);
#pragma unroll
        for (int n = 0; n < kKeys / 16; ++n) {
          const uint4 right = load_right_operands(keys + n * 16, chunk);
#pragma unroll
          for (int slab = 0; slab < kSlabs; ++slab) mma_pair<Element>(scores[slab] + n * 8, queries[slab], right);
        }
      }
    } else {
#pragma unroll 2
      for (int chunk = 0; chunk < kKeyChunks; ++chunk) {
#pragma unroll
        for (int i = 0; i < kSlabs * kKeys / 2; ++i) {
          const int slab = i % kSlabs, at = i / kSlabs;
          const Pack<float, 4> query{memory_.queries[thread_row(slab, at / 2 % 2)][chunk]},
              key{keys[column_of(at)][chunk]};
#pragma unroll
          for (int k = 0; k < 4; ++k) scores[slab][at] = fmaf(query[k], key[k], scores[slab][at]);
        }
      }
    }
  }

  void multiply_values(const uint4 (*values)[kValueChunks + 1], const Scores& weights) {
    if constexpr (kOnTensorCores) {
#pragma unroll
      for (int n = 0; n < kKeys / 16; ++n) {
        uint4 left[kSlabs];
#pragma unroll
        for (int slab = 0; slab < kSlabs; ++slab) left[slab] = Rows::as_operand(weights[slab] + n * 8);
#pragma unroll
        for (int chunk = 0; chunk < kValueChunks; chunk += 2) {
          const uint4 right = load_matrices_transposed(values[n * 16 + lane() % 16][chunk + lane() / 16]);
#pragma unroll
          for (int slab = 0; slab < kSlabs; ++slab) mma_pair<Element>(rows_[slab].sums + chunk * 4, left[slab], right);
        }
      }
    } else {
#pragma unroll
      for (int i = 0; i < kSlabs * kKeys / 8; ++i)
        add_eight_values(i % kSlabs, values + i / kSlabs * 8, weights[i % kSlabs] + i / kSlabs * 4);
    }
  }

  /// In float32. The four threads of a row hold two of the eight weights each.
  void add_eight_values(int slab, const uint4 (*values)[kValueChunks + 1], const float* weights) {
#pragma unroll 1
    for (int owner = 0; owner < 4; ++owner) {
#pragma unroll
      for (int i = 0; i < 4; ++i) {
        const float weight = __shfl_sync(~0u, weights[i], owner, 4);
        const auto* pairs = reinterpret_cast<const float2*>(values[owner * 2 + i % 2]) + lane() % 4;
#pragma unroll
        for (int t = 0; t < kValueColumns / 8; ++t) {
          float* sums = rows_[slab].sums + t * 4 + i / 2 * 2;
          sums[0] = fmaf(weight, pairs[t * 4].x, sums[0]);
          sums[1] = fmaf(weight, pairs[t * 4].y, sums[1]);
        }
      }
    }
  }

  void publish() const {
#pragma unroll
    for (int i = 0; i < kSlabs * 2; ++i) {
      const int slab = i / 2, half = i % 2, row = thread_row(slab, half);
      const float total = rows_[slab].total(half);
      if (lane() % 4 == 0) memory_.largest_and_total[key_warp()][row] = {rows_[slab].largest[half], total};
#pragma unroll
      for (int at = half * 2; at < kValueColumns / 2; at += 4)
        reinterpret_cast<float2&>(memory_.sums[key_warp()][row][column_of(at)]) = {rows_[slab].sums[at],
                                                                                   rows_[slab].sums[at + 1]};
    }
  }

  /// Merges the warps' parts of each row.
  void finish() const {
    share_out<kThreads, kRows, kValueColumns / 8>([&](int row, int run) {
      const Corner at = corner_.moved(row, run * 8);
      if (at.row >= G::rows(args_)) return;
      float largest = Rows::masked(), total = 0;
#pragma unroll
      for (int part = 0; part < G::kKeyWarps; ++part) largest = fmaxf(largest, memory_.largest_and_total[part][row].x);
      Run<G> sums{};
#pragma unroll
      for (int part = 0; part < G::kKeyWarps; ++part) {
        const float2 own = memory_.largest_and_total[part][row];
        const float share = G::kKeyWarps > 1 ? Rows::weight_of(own.x, largest) : 1;
        const Run<G> part_sums = reinterpret_cast<const Run<G>&>(memory_.sums[part][row][run * 8]);
        total += own.y * share;
#pragma unroll
        for (int i = 0; i < 8; ++i) sums.at[i] += part_sums.at[i] * share;
      }
      Rows::finish(args_, at, sums, total);
    });
  }

  const Args& args_;
  Memory& memory_;
  const Corner corner_;
  Rows rows_[kSlabs];
};

}  // namespace ingot
