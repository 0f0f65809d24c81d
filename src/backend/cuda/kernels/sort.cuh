// Sorting and searching. Entries are ordered by value and then by place, so ties need no care and results never vary.
#pragma once

#include "common.cuh"
#include "ordering_math.hpp"

namespace ingot {

using ordering::Entry;

inline int power_of_two_from(int count) { return count <= 1 ? 1 : 1 << (32 - __clz(count - 1)); }

/// Up to this many entries, comparing each with all the others is quicker than sorting them.
constexpr int kFewEntries = 256;

template <class E>
E last_entry() {
  return {~decltype(E::key){0}, ~0u};
}

/// Calls `visit(rank, entry)` once for each of a few entries in shared memory.
template <int kThreads, class E, class Visit>
void for_each_rank(const E* entries, int count, const Visit& visit) {
  const int team = max(1, min(32, kThreads >> (32 - __clz(count - 1))));
  const int team_bits = __ffs(team) - 1;
  const int member = threadIdx.x & (team - 1);
  for (int first = 0; first < count; first += kThreads >> team_bits) {
    const int own_place = first + (threadIdx.x >> team_bits);
    const E own = entries[min(own_place, count - 1)];
    int rank = 0;
#pragma unroll 4
    for (int i = member; i < count; i += team) {
      const E other = entries[i];
      rank += other < own;
    }
    for (int gap = team / 2; gap > 0; gap /= 2) rank += __shfl_xor_sync(~0u, rank, gap);
    if (own_place < count && member == 0) visit(rank, own);
  }
}

/// A bitonic sort in shared memory, which must have room for the next power of two.
template <int kThreads, class E>
void sort_in_block(E* entries, int count) {
  const int size = power_of_two_from(count);
  for (int i = count + threadIdx.x; i < size; i += kThreads) entries[i] = last_entry<E>();
  __syncthreads();
  for (int span = 2; span <= size; span *= 2) {
    for (int gap = span / 2; gap > 0; gap /= 2) {
      for (int pair = threadIdx.x; pair < size / 2; pair += kThreads) {
        const int low = 2 * pair - (pair & (gap - 1));
        const E a = entries[low];
        const E b = entries[low + gap];
        if ((b < a) == ((low & span) == 0)) {
          entries[low] = b;
          entries[low + gap] = a;
        }
      }
      // While this gap and the next are at most 32, each warp stays within its own 64 entries.
      if ((gap > 1 ? gap : span) > 32) {
        __syncthreads();
      } else {
        __syncwarp();
      }
    }
  }
  __syncthreads();
}

template <class T, bool kGreatest>
Entry<T> entry_of(const void* values, int row, int length, int place) {
  return Entry<T>::of(static_cast<const T*>(values)[row * length + place], place, kGreatest);
}

/// The start of a merge sort: one block for each tile of each row.
template <int kThreads, class T, bool kGreatest, int kTile>
void sort_tiles(const void* values, void* runs, int length) {
  __shared__ Entry<T> tile[kTile];
  const int tiles = (length - 1) / kTile + 1;
  const int row = blockIdx.x / tiles;
  const int first = blockIdx.x % tiles * kTile;
  const int count = min(kTile, length - first);
  for (int i = threadIdx.x; i < count; i += kThreads) tile[i] = entry_of<T, kGreatest>(values, row, length, first + i);
  sort_in_block<kThreads>(tile, count);
  for (int i = threadIdx.x; i < count; i += kThreads) static_cast<Entry<T>*>(runs)[row * length + first + i] = tile[i];
}

/// Merges each kWays sorted runs into one: a thread counts what precedes its entry in each of them.
/// The pass that completes the rows writes the first k places instead.
template <int kThreads, class T, int kWays>
void merge_runs(const void* runs, void* merged, void* places, int elements, int length, int run_length, int k) {
  const unsigned element = blockIdx.x * kThreads + threadIdx.x;
  if (element >= elements) return;
  const int row = element / length;
  const int position = element % length;
  const Entry<T>* entries = static_cast<const Entry<T>*>(runs) + row * length;
  const Entry<T> own = entries[position];
  const int own_run = position / run_length;
  const int first_run = own_run / kWays * kWays;
  int rank = first_run * run_length + position % run_length;
  for (long long run = first_run; run < first_run + kWays && run * run_length < length; ++run) {
    if (run == own_run) continue;
    const int start = run * run_length;
    rank += ordering::first_not(min(run_length, length - start), [&](int i) { return entries[start + i] < own; });
  }
  if ((length - 1) / run_length >= kWays) {
    static_cast<Entry<T>*>(merged)[row * length + rank] = own;
  } else if (rank < k) {
    static_cast<int*>(places)[row * k + rank] = own.place;
  }
}

template <int kThreads, class T, bool kAfterEqual>
void search_sorted(const void* sorted, const void* values, void* places, int elements, int length, int per_row) {
  const unsigned element = blockIdx.x * kThreads + threadIdx.x;
  if (element >= elements) return;
  static_cast<int*>(places)[element] =
      ordering::place_in_sorted(static_cast<const T*>(sorted) + element / per_row * length, length,
                                static_cast<const T*>(values)[element], kAfterEqual);
}

}  // namespace ingot
