// What the matrix kernels share. A generated struct G gives the tile sizes, the problem's sizes and the epilogue.
//
// Tensor cores leave each thread two adjacent columns in every eight. The right operand's rows are stored reordered
// within each 32 (see gemm_operands.cpp), so that those are eight adjacent columns of the true result. The epilogue
// then reads and writes whole vectors, with no trip through shared memory.
#pragma once

#include "common.cuh"

namespace ingot {

constexpr int kGroupColumns = 32;

constexpr int ceil_div(int a, int b) { return (a + b - 1) / b; }

/// Eight adjacent columns of one row.
struct alignas(16) Octet {
  float at[8];

  void add(const Octet& other) {
#pragma unroll
    for (int i = 0; i < 8; ++i) at[i] += other.at[i];
  }
};

/// The thread's octet in column group `group`, from a warp's sums for 16 rows. `half` picks the upper or lower 8 rows.
inline Octet octet_of(const float* sums, int group, int half) {
  Octet octet;
#pragma unroll
  for (int i = 0; i < 8; ++i) octet.at[i] = sums[group * 16 + i / 2 * 4 + half * 2 + i % 2];
  return octet;
}

/// The corner of a tile of the result.
struct Corner {
  int batch, row, column;

  /// Where this thread's octet starts, in a warp's 16 rows at this corner.
  Corner octet(int group, int half) const {
    const int lane = threadIdx.x % 32;
    return {batch, row + half * 8 + lane / 4, column + group * kGroupColumns + lane % 4 * 8};
  }
  Corner moved(int rows, int columns) const { return {batch, row + rows, column + columns}; }
};

/// Columns vary fastest, so that tiles which share their rows of the left operand run together.
template <class G>
Corner corner_of(const typename G::Args& args, unsigned turn, unsigned tiles) {
  const unsigned tile = in_cache_order(args.status, turn, tiles);
  const unsigned across = ceil_div(G::columns(args), G::kTileColumns);
  const unsigned strip = tile / across;
  const unsigned down = ceil_div(G::rows(args), G::kTileRows);
  const unsigned batch = G::kBatched ? strip / down : 0;
  return {int(batch), int(strip - batch * down) * G::kTileRows, int(tile % across) * G::kTileColumns};
}

/// The epilogue of one octet, in two parts so that the loads of several octets can be in flight before any store.
template <class G>
struct Finished {
  static constexpr int kPieces = 8 / G::kVector;
  typename G::Result values[kPieces][G::kVector];

  /// Places past the edge repeat the edge, which keeps the loads free of branches.
  void compute(const typename G::Args& args, Corner at, const Octet& product) {
#pragma unroll
    for (int i = 0; i < kPieces; ++i) {
      const int piece = min(unsigned(at.column) / G::kVector + i, unsigned(G::columns(args)) / G::kVector - 1);
      G::compute(args, at.batch, min(at.row, G::rows(args) - 1), piece, product.at + i * G::kVector, values[i]);
    }
  }

  void store(const typename G::Args& args, Corner at) const {
#pragma unroll
    for (int i = 0; i < kPieces; ++i) {
      if (at.row < G::rows(args) && at.column + i * G::kVector < G::columns(args)) {
        G::store(args, at.batch, at.row, unsigned(at.column) / G::kVector + i, values[i]);
      }
    }
  }
};

template <class G>
void finish_octet(const typename G::Args& args, Corner at, const Octet& product) {
  Finished<G> finished;
  finished.compute(args, at, product);
  finished.store(args, at);
}

/// Runs the epilogue on a warp's sums for 16 rows and kGroups column groups.
template <class G, int kGroups>
void finish_rows(const typename G::Args& args, Corner corner, const float* sums) {
  constexpr int kAtOnce = kGroups > 4 ? 4 : kGroups;  // More would spill registers.
  if (corner.row >= G::rows(args)) return;
#pragma unroll
  for (int first = 0; first < kGroups; first += kAtOnce) {
    Finished<G> finished[kAtOnce * 2];
#pragma unroll
    for (int i = 0; i < kAtOnce * 2; ++i) {
      const int group = first + i / 2;
      if (group < kGroups) finished[i].compute(args, corner.octet(group, i % 2), octet_of(sums, group, i % 2));
    }
#pragma unroll
    for (int i = 0; i < kAtOnce * 2; ++i) {
      if (first + i / 2 < kGroups) finished[i].store(args, corner.octet(first + i / 2, i % 2));
    }
  }
}

}  // namespace ingot
