// Top-k and sorting. Entries are ordered by value and then by place, so ties need no care and results never vary.
#pragma once

#include "common.cuh"
#include "ordering_math.hpp"

namespace ingot {

using ordering::Entry;

inline int power_of_two_from(int count) { return count <= 1 ? 1 : 1 << (32 - __clz(count - 1)); }

/// A bitonic sort in shared memory, which must have room for the next power of two.
template <int kThreads, class E>
void sort_in_block(E* entries, int count) {
  const int size = power_of_two_from(count);
  for (int i = count + threadIdx.x; i < size; i += kThreads) entries[i] = {~decltype(E::key){0}, ~0u};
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

/// Shares the entries among a block's threads. Each thread has several loads in flight.
template <int kThreads, class EntryAt, class Visit>
void for_each_entry(int count, const EntryAt& entry_at, const Visit& visit) {
  constexpr int kBatch = 4;
  for (unsigned first = threadIdx.x; first < count; first += kBatch * kThreads) {
    decltype(entry_at(0)) batch[kBatch];
#pragma unroll
    for (int i = 0; i < kBatch; ++i) batch[i] = entry_at(min(first + i * kThreads, count - 1u));
#pragma unroll
    for (int i = 0; i < kBatch; ++i) {
      if (first + i * kThreads < count) visit(batch[i]);
    }
  }
}

struct Bin {
  int digit;
  int before;  ///< How many entries the earlier bins hold.
  int size;
};

/// The one of 256 bins that holds entry number `rank`. Every warp finds it for itself.
inline Bin bin_holding(const int* sizes, int rank) {
  constexpr int kPerLane = 8;
  const int lane = threadIdx.x % 32;
  int own[kPerLane];
  int total = 0;
#pragma unroll
  for (int i = 0; i < kPerLane; ++i) total += own[i] = sizes[lane * kPerLane + i];
  int end = total;
#pragma unroll
  for (int gap = 1; gap < 32; gap *= 2) {
    const int earlier = __shfl_up_sync(~0u, end, gap);
    if (lane >= gap) end += earlier;
  }
  Bin bin{};
  int before = end - total;
#pragma unroll
  for (int i = 0; i < kPerLane; before += own[i++]) {
    if (before <= rank) bin = {lane * kPerLane + i, before, own[i]};
  }
  const int owner = __ffs(__ballot_sync(~0u, end > rank)) - 1;
  return {__shfl_sync(~0u, bin.digit, owner), __shfl_sync(~0u, bin.before, owner), __shfl_sync(~0u, bin.size, owner)};
}

template <class Bits>
void set_digit(Bits& bits, int shift, int digit) {
  bits = (bits & ~(Bits{255} << shift)) | Bits(digit) << shift;
}

/// An entry that at least k do not exceed, and at most `enough`. Each pass narrows the range around the k-th by one
/// byte of the key, and then of the place, which is below `length`.
template <int kThreads, class EntryAt>
auto bound_of_best(int count, const EntryAt& entry_at, int length, int k, int enough) {
  using E = decltype(entry_at(0));
  constexpr int kKeyBits = 8 * sizeof(E::key);
  __shared__ alignas(16) int sizes[256];
  const int place_bits = 32 - __clz(length - 1);
  E low{0, 0};
  E high{~decltype(E::key){0}, (1u << place_bits) - 1};
  for (int bits = 8, before = 0, inside = count; before + inside > enough; bits += 8) {
    const bool in_key = bits <= kKeyBits;
    const int shift = in_key ? kKeyBits - bits : max(kKeyBits + place_bits - bits, 0);
    __syncthreads();
    for (int i = threadIdx.x; i < 256; i += kThreads) sizes[i] = 0;
    __syncthreads();
    for_each_entry<kThreads>(count, entry_at, [&](const E& entry) {
      if (entry < low || high < entry) return;
      atomicAdd(&sizes[(in_key ? unsigned(entry.key >> shift) : entry.place >> shift) & 255], 1);
    });
    __syncthreads();
    const Bin bin = bin_holding(sizes, k - 1 - before);
    before += bin.before;
    inside = bin.size;
    if (in_key) {
      set_digit(low.key, shift, bin.digit);
      set_digit(high.key, shift, bin.digit);
    } else {
      set_digit(low.place, shift, bin.digit);
      set_digit(high.place, shift, bin.digit);
    }
  }
  return high;
}

/// The least k of `count` entries, in order, in shared memory. kCapacity is a power of two, and at least k and 256.
template <int kThreads, int kCapacity, class EntryAt>
auto* best_in_block(int count, const EntryAt& entry_at, int length, int k) {
  using E = decltype(entry_at(0));
  __shared__ E best[kCapacity];
  __shared__ int found;
  if (threadIdx.x == 0) found = 0;
  const E bound = bound_of_best<kThreads>(count, entry_at, length, k, max(power_of_two_from(k), 256));
  __syncthreads();
  for_each_entry<kThreads>(count, entry_at, [&](const E& entry) {
    if (!(bound < entry)) best[atomicAdd(&found, 1)] = entry;
  });
  __syncthreads();
  sort_in_block<kThreads>(best, found);
  return best;
}

template <class T, bool kGreatest>
Entry<T> entry_of(const void* values, int row, int length, int place) {
  return Entry<T>::of(static_cast<const T*>(values)[row * length + place], place, kGreatest);
}

/// One block for each chunk of each row leaves the chunk's best k as finalists. No chunk is shorter than k.
template <int kThreads, class T, bool kGreatest, int kCapacity>
void select_in_chunks(const void* values, void* finalists, int length, int chunks, int k) {
  const int row = blockIdx.x / chunks;
  const long long chunk = blockIdx.x % chunks;
  const int first = chunk * length / chunks;
  const int end = (chunk + 1) * length / chunks;
  const auto entry_at = [&](int i) { return entry_of<T, kGreatest>(values, row, length, first + i); };
  const auto* best = best_in_block<kThreads, kCapacity>(end - first, entry_at, length, k);
  for (int i = threadIdx.x; i < k; i += kThreads) static_cast<Entry<T>*>(finalists)[blockIdx.x * k + i] = best[i];
}

/// One block for each row picks from the finalists or, if there is one chunk, from the row itself.
template <int kThreads, class T, bool kGreatest, int kCapacity>
void select_in_rows(const void* values, const void* finalists, void* places, int length, int chunks, int k) {
  const int row = blockIdx.x;
  const auto entry_at = [&](int i) {
    return chunks > 1 ? static_cast<const Entry<T>*>(finalists)[row * chunks * k + i]
                      : entry_of<T, kGreatest>(values, row, length, i);
  };
  const auto* best = best_in_block<kThreads, kCapacity>(chunks > 1 ? chunks * k : length, entry_at, length, k);
  for (int i = threadIdx.x; i < k; i += kThreads) static_cast<int*>(places)[row * k + i] = best[i].place;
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
