// Scatters, in which each element of the result collects its own updates. With no atomics, the order of a sum is fixed.
#pragma once

#include "common.cuh"
#include "ordering_math.hpp"

namespace ingot {

using ordering::Combine;

template <bool kSkipsNegative, class Index>
void check_row(const Status& status, Index index, int rows) {
  if (index >= rows || (index < 0 && !kSkipsNegative)) report(status, kBadIndex);
}

/// For few updates: the thread of each element reads all the indices.
template <int kThreads, class T, Combine kHow, class Index, bool kSkipsNegative>
void scatter_few(const void* base, const void* indices, const void* updates, void* result, int rows, int width,
                 int count, const Status& status) {
  const Index* row_of = static_cast<const Index*>(indices);
  const unsigned element = blockIdx.x * kThreads + threadIdx.x;
  for (unsigned i = element; i < count; i += gridDim.x * kThreads) check_row<kSkipsNegative>(status, row_of[i], rows);
  if (element >= rows * width) return;
  const int row = element / width;
  const T* column = static_cast<const T*>(updates) + element % width;
  T value = static_cast<const T*>(base)[element];
#pragma unroll 8
  for (int i = 0; i < count; ++i) {
    if (row_of[i] == row) value = ordering::combined<kHow>(value, column[i * width]);
  }
  static_cast<T*>(result)[element] = value;
}

/// Where the updates of each row, and of the row after the last, start in `order`, which sorts the indices.
template <int kThreads, class Index, bool kSkipsNegative>
void find_row_starts(const void* indices, const void* order, void* starts, int rows, int count, const Status& status) {
  const auto sorted = [&](int i) { return static_cast<const Index*>(indices)[static_cast<const int*>(order)[i]]; };
  const unsigned row = blockIdx.x * kThreads + threadIdx.x;
  if (row > rows) return;
  if (row < 2) check_row<kSkipsNegative>(status, sorted(row == 0 ? 0 : count - 1), rows);
  static_cast<int*>(starts)[row] = ordering::first_not(count, [&](int i) { return sorted(i) < int(row); });
}

/// `team` threads, which is 1, a warp or the block, serve each element.
template <int kThreads, class T, Combine kHow>
void scatter_sorted(const void* base, const void* order, const void* starts, const void* updates, void* result,
                    int elements, int width, int team, T identity) {
  using Total = typename ordering::Total<T>::Type;
  const unsigned element = (blockIdx.x * kThreads + threadIdx.x) / team;
  const unsigned member = threadIdx.x % team;
  if (element >= elements) return;
  const int* run = static_cast<const int*>(starts) + element / width;
  const unsigned end = run[1];
  const unsigned first = kHow == Combine::replace ? max(run[0], run[1] - 1) : run[0];
  const T* column = static_cast<const T*>(updates) + element % width;
  Total total = member == 0 ? static_cast<const T*>(base)[element] : identity;
#pragma unroll 4
  for (unsigned i = first + member; i < end; i += team) {
    total = ordering::combined<kHow, Total>(total, column[static_cast<const int*>(order)[i] * width]);
  }
  const auto join = [](Total a, Total b) { return ordering::combined<kHow>(a, b); };
  if (team == 32) total = fold_team<kThreads, 32, 1>(total, join);
  if (team == kThreads) total = fold_team<kThreads, kThreads, 1>(total, join);
  if (member == 0) static_cast<T*>(result)[element] = T(total);
}

}  // namespace ingot
