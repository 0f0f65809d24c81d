// Scans. A line is the elements along the axis, which lie `stride` apart.
#pragma once

#include "common.cuh"
#include "ordering_math.hpp"

namespace ingot {

using ordering::Combine;

template <class T, Combine kHow>
struct ScanLine {
  using Total = typename ordering::Total<T>::Type;
  static constexpr int kBatch = 8;

  int start;
  int stride;
  Total identity;

  ScanLine(int line, int length, int stride, Total identity)
      : start(line / stride * length * stride + line % stride), stride(stride), identity(identity) {}

  static Total join(Total a, Total b) { return ordering::combined<kHow>(a, b); }

  /// Scans kBatch elements from `first` on their own. Those from `end` on count as the identity.
  void scan_batch(const void* x, unsigned first, unsigned end, Total (&batch)[kBatch]) const {
#pragma unroll
    for (int i = 0; i < kBatch; ++i) {
      batch[i] = first + i < end ? Total(static_cast<const T*>(x)[start + (first + i) * stride]) : identity;
    }
#pragma unroll
    for (int i = 1; i < kBatch; ++i) batch[i] = join(batch[i - 1], batch[i]);
  }

  void store_batch(void* y, unsigned first, unsigned end, Total before, const Total (&batch)[kBatch]) const {
#pragma unroll
    for (int i = 0; i < kBatch; ++i) {
      if (first + i < end) static_cast<T*>(y)[start + (first + i) * stride] = T(join(before, batch[i]));
    }
  }

  /// Adds every thread's `value` to `total`, and returns what that was just before this thread's own.
  template <int kThreads>
  Total advance(Total& total, Total value) const {
    __shared__ Total of_warps[kThreads / 32];
    const int lane = threadIdx.x % 32;
#pragma unroll
    for (int gap = 1; gap < 32; gap *= 2) {
      const Total earlier = __shfl_up_sync(~0u, +value, gap);
      if (lane >= gap) value = join(earlier, value);
    }
    const Total in_warp = __shfl_up_sync(~0u, +value, 1);
    __syncthreads();
    if (lane == 31) of_warps[threadIdx.x / 32] = value;
    __syncthreads();
    Total before = total;
    for (int warp = 0; warp < kThreads / 32; ++warp) {
      if (warp == threadIdx.x / 32) before = total;
      total = join(total, of_warps[warp]);
    }
    return lane == 0 ? before : join(before, in_warp);
  }

  /// A block scans chunk number `chunk`, on top of `total`. Without `y` it only finds the new total.
  template <int kThreads>
  Total scan_chunk(const void* x, void* y, int length, long long chunk, int chunks, Total total) const {
    const unsigned end = (chunk + 1) * length / chunks;
    for (unsigned tile = chunk * length / chunks; tile < end; tile += kThreads * kBatch) {
      const unsigned first = tile + threadIdx.x * kBatch;
      Total batch[kBatch];
      scan_batch(x, first, end, batch);
      const Total before = advance<kThreads>(total, batch[kBatch - 1]);
      if (y) store_batch(y, first, end, before, batch);
    }
    return total;
  }
};

template <int kThreads, class T, Combine kHow>
void scan_line_per_thread(const void* x, void* y, int lines, int length, int stride, T identity) {
  using Line = ScanLine<T, kHow>;
  const unsigned number = blockIdx.x * kThreads + threadIdx.x;
  if (number >= lines) return;
  const Line line(number, length, stride, identity);
  auto total = line.identity;
  for (unsigned first = 0; first < length; first += Line::kBatch) {
    typename Line::Total batch[Line::kBatch];
    line.scan_batch(x, first, length, batch);
    line.store_batch(y, first, length, total, batch);
    total = Line::join(total, batch[Line::kBatch - 1]);
  }
}

template <int kThreads, class T, Combine kHow>
void total_chunk_per_block(const void* x, void* totals, int length, int stride, int chunks, T identity) {
  using Line = ScanLine<T, kHow>;
  const Line line(blockIdx.x / chunks, length, stride, identity);
  const auto total = line.template scan_chunk<kThreads>(x, nullptr, length, blockIdx.x % chunks, chunks, identity);
  if (threadIdx.x == 0) static_cast<typename Line::Total*>(totals)[blockIdx.x] = total;
}

/// A line has at most kThreads chunks. `totals` is read only if it has several.
template <int kThreads, class T, Combine kHow>
void scan_chunk_per_block(const void* x, const void* totals, void* y, int length, int stride, int chunks, T identity) {
  using Line = ScanLine<T, kHow>;
  const Line line(blockIdx.x / chunks, length, stride, identity);
  const int chunk = blockIdx.x % chunks;
  auto total = line.identity;
  if (chunk > 0) {
    const auto* of_line = static_cast<const typename Line::Total*>(totals) + (blockIdx.x - chunk);
    line.template advance<kThreads>(total, threadIdx.x < chunk ? of_line[threadIdx.x] : line.identity);
  }
  line.template scan_chunk<kThreads>(x, y, length, chunk, chunks, total);
}

}  // namespace ingot
