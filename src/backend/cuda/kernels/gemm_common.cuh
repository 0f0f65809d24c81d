// What the matrix kernels share. A generated struct G gives the tile sizes, the problem's sizes and the epilogue.
//
// Tensor cores leave each thread two adjacent columns in every eight. The right operand's rows are stored reordered
// within each group of 4 * G::kRun (see gemm_operands.cpp), so that those are a run of adjacent columns of the true
// result. The epilogue then reads and writes whole vectors, with no trip through shared memory.
#pragma once

#include "common.cuh"

namespace ingot {

/// Adjacent columns of one row, before the epilogue.
template <class G>
struct alignas(16) Run {
  typename G::Sum at[G::kRun];

  void add(const Run& other) {
#pragma unroll
    for (int i = 0; i < G::kRun; ++i) at[i] += other.at[i];
  }
};

/// The thread's run in column group `group`, from a warp's sums for 16 rows. `half` picks the upper or lower 8 rows.
template <class G>
Run<G> run_of(const typename G::Sum* sums, int group, int half) {
  Run<G> run;
#pragma unroll
  for (int i = 0; i < G::kRun; ++i) run.at[i] = sums[group * 2 * G::kRun + i / 2 * 4 + half * 2 + i % 2];
  return run;
}

/// Where the right operand cannot be reordered, the four threads of a row trade: item i of thread q becomes item q of
/// thread i.
template <class T>
void transpose_in_quad(T (&items)[4]) {
#pragma unroll
  for (int i = 0; i < 4; ++i) {
    const int bit = i < 2 ? 1 : 2, low = i < 2 ? i * 2 : i - 2;
    const bool is_high = threadIdx.x & bit;
    const T other = __shfl_xor_sync(~0u, is_high ? items[low] : items[low + bit], bit);
    items[low] = is_high ? other : items[low];
    items[low + bit] = is_high ? items[low + bit] : other;
  }
}

/// The corner of a tile of the result.
struct Corner {
  int batch, row, column;

  /// Where this thread's run starts, in a warp's 16 rows at this corner.
  template <class G>
  Corner run(int group, int half) const {
    const int lane = threadIdx.x % 32;
    return {batch, row + half * 8 + lane / 4, column + (group * 4 + lane % 4) * G::kRun};
  }
  Corner moved(int rows, int columns) const { return {batch, row + rows, column + columns}; }
};

/// Columns vary fastest, so that tiles which share their rows of the left operand run together.
template <class G, int kRows = G::kTileRows>
Corner corner_of(const typename G::Args& args, unsigned turn, unsigned tiles) {
  const unsigned tile = in_cache_order(args.status, turn, tiles);
  const unsigned across = ceil_div(G::columns(args), G::kTileColumns);
  const unsigned strip = tile / across;
  const unsigned down = ceil_div(G::rows(args), kRows);
  const unsigned batch = G::kBatched ? strip / down : 0;
  return {int(batch), int(strip - batch * down) * kRows, int(tile % across) * G::kTileColumns};
}

/// Elements of the left operand as generated code computes them. Those that it only loads come as a Pack.
template <class T, int kCount>
struct Computed {
  T at[kCount];
};

template <class G, class T, int kCount>
auto left_bits(const typename G::Args& args, const Computed<T, kCount>& values) {
  if constexpr (G::kNarrowsLeft) check_half_range(G::status(args), values.at);
  return pack<typename G::LeftElement>(values.at).bits;
}
template <class G, class T, int kCount>
auto left_bits(const typename G::Args&, const Pack<T, kCount>& word) {
  return word.bits;
}

/// What an epilogue loads ahead of the products.
template <class... Items>
struct Fetched {};
template <class First, class... Rest>
struct Fetched<First, Rest...> {
  First first;
  Fetched<Rest...> rest;
};
inline Fetched<> fetched() { return {}; }
template <class First, class... Rest>
Fetched<First, Rest...> fetched(First first, Rest... rest) {
  return {first, fetched(rest...)};
}

/// The epilogue of one run, in parts, so that its loads can be in flight during the products or before other stores.
/// Places past the edge repeat the edge, which keeps the loads free of branches.
template <class G>
class RunEpilogue {
  using Args = typename G::Args;
  static constexpr int kPieces = G::kRun / G::kVector;

 public:
  void fetch(const Args& args, Corner at) {
#pragma unroll
    for (int i = 0; i < kPieces; ++i) fetched_[i] = G::fetch(args, at.batch, row_of(args, at), piece_of(args, at, i));
  }

  void compute(const Args& args, Corner at, const Run<G>& sums) {
#pragma unroll
    for (int i = 0; i < kPieces; ++i) {
      G::compute(args, at.batch, row_of(args, at), piece_of(args, at, i), fetched_[i], sums.at + i * G::kVector,
                 values_ + i * G::kVector);
    }
  }

  void store(const Args& args, Corner at) const {
#pragma unroll
    for (int i = 0; i < kPieces; ++i) {
      if (at.row < G::rows(args) && at.column + i * G::kVector < G::columns(args)) {
        G::store(args, at.batch, at.row, unsigned(at.column) / G::kVector + i, values_ + i * G::kVector);
      }
    }
  }

  void finish(const Args& args, Corner at, const Run<G>& sums) {
    compute(args, at, sums);
    store(args, at);
  }

  /// The results as they would be stored, for a later step in the same kernel. Those that are not `real` cannot
  /// overflow, and the caller must not use them.
  auto packed(const Args& args, bool real) const {
    if constexpr (G::kChecksRange) check_half_range(G::status(args), values_, real);
    return pack<typename G::Stored>(values_).bits;
  }

 private:
  static int row_of(const Args& args, Corner at) { return min(at.row, G::rows(args) - 1); }
  static int piece_of(const Args& args, Corner at, int i) {
    return min(unsigned(at.column) / G::kVector + i, unsigned(G::columns(args)) / G::kVector - 1);
  }

  decltype(G::fetch(*static_cast<const Args*>(nullptr), 0, 0, 0)) fetched_[kPieces];
  typename G::Result values_[G::kRun];
};

template <class G>
void finish_run(const typename G::Args& args, Corner at, const Run<G>& sums) {
  RunEpilogue<G> epilogue;
  epilogue.fetch(args, at);
  epilogue.finish(args, at, sums);
}

/// Stores 16 bytes that `RunEpilogue::packed` gave, in a result whose rows are whole such words.
template <class G>
void store_packed(const typename G::Args& args, Corner at, uint4 bits) {
  if (at.row >= G::rows(args) || at.column >= G::columns(args)) return;
  auto* address = static_cast<typename G::Stored*>(G::output(args)) + (at.row * G::columns(args) + at.column);
  __builtin_assume(__isGlobal(address));
  *reinterpret_cast<uint4*>(address) = bits;
}

/// The epilogue of a warp's sums: kSlabs of 16 rows, kSlabRows apart, by kColumns. The runs of a column come together,
/// to share the loads of its constants.
template <class G, int kSlabs, int kSlabRows, int kColumns>
struct WarpEpilogue {
  using Args = typename G::Args;
  using Sums = typename G::Sum[kSlabs][kColumns / 2];
  static constexpr int kRuns = kSlabs * kColumns / (2 * G::kRun);
  static constexpr int kAtOnce = (kSlabs * kColumns > 256 ? 32 : 64) / G::kRun;  // More would spill registers.

  RunEpilogue<G> runs[kRuns];

  static int slab_of(int i) { return i / 2 % kSlabs; }
  static int group_of(int i) { return i / (2 * kSlabs); }
  static Corner place_of(Corner corner, int i) {
    return corner.moved(slab_of(i) * kSlabRows, 0).template run<G>(group_of(i), i % 2);
  }

  void fetch(const Args& args, Corner corner) {
#pragma unroll
    for (int i = 0; i < kRuns; ++i) runs[i].fetch(args, place_of(corner, i));
  }

  void compute(const Args& args, Corner corner, const Sums& sums, int i) {
    runs[i].compute(args, place_of(corner, i), run_of<G>(sums[slab_of(i)], group_of(i), i % 2));
  }

  void finish(const Args& args, Corner corner, const Sums& sums) {
    if (corner.row >= G::rows(args)) return;
#pragma unroll
    for (int first = 0; first < kRuns; first += kAtOnce) {
#pragma unroll
      for (int i = first; i < first + kAtOnce; ++i) {
        if (i < kRuns) compute(args, corner, sums, i);
      }
#pragma unroll
      for (int i = first; i < first + kAtOnce; ++i) {
        if (i < kRuns) runs[i].store(args, place_of(corner, i));
      }
    }
  }
};

}  // namespace ingot
