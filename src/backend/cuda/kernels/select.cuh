// Top-k for a k that fits in shared memory: find a bound that few entries beat, and sort only those.
#pragma once

#include "sort.cuh"

namespace ingot {

/// Shares the entries among a block's threads. Each thread has several loads in flight.
template <int kThreads, class EntryAt, class Visit>
void for_each_entry(int count, const EntryAt& entry_at, const Visit& visit) {
  constexpr int kBatch = 8;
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
auto bound_from_digits(int count, const EntryAt& entry_at, int length, int k, int enough) {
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

/// An entry that at least k do not exceed, and usually few more, in one pass: the k-th among the best entries of about
/// 2k interleaved groups. k is at most kThreads and half of kFewEntries, and `count` is more than kFewEntries.
template <int kThreads, class EntryAt, class E>
E bound_from_groups(int count, const EntryAt& entry_at, int k, E* shared) {
  __shared__ E bound;
  const int groups = min(kThreads, max(64, 2 * power_of_two_from(k)));
  E best = last_entry<E>();
  const auto consider = [&](E entry) { best = entry < best ? entry : best; };
  for_each_entry<kThreads>(count, entry_at, consider);
  shared[threadIdx.x] = best;
  __syncthreads();
  if (threadIdx.x < groups) {
    for (int i = threadIdx.x + groups; i < kThreads; i += groups) consider(shared[i]);
    shared[threadIdx.x] = best;
  }
  __syncthreads();
  for_each_rank<kThreads>(shared, groups, [&](int rank, const E& entry) {
    if (rank == k - 1) bound = entry;
  });
  __syncthreads();
  return bound;
}

/// Calls `emit(rank, entry)` for the least k of `count` entries.
/// kCapacity is a power of two, and at least k, kThreads and twice kFewEntries.
template <int kThreads, int kCapacity, class EntryAt, class Emit>
void for_each_best(int count, const EntryAt& entry_at, int length, int k, const Emit& emit) {
  using E = decltype(entry_at(0));
  __shared__ E contenders[kCapacity];
  __shared__ int tally;
  const auto collect = [&](const E& bound) {
    __syncthreads();
    if (threadIdx.x == 0) tally = 0;
    __syncthreads();
    for_each_entry<kThreads>(count, entry_at, [&](const E& entry) {
      if (!(bound < entry)) contenders[min(atomicAdd(&tally, 1), kCapacity - 1)] = entry;
    });
    __syncthreads();
    return tally;
  };
  int found = count;
  if (count <= max(power_of_two_from(k), kFewEntries)) {
    for (int i = threadIdx.x; i < count; i += kThreads) contenders[i] = entry_at(i);
    __syncthreads();
  } else {
    const bool has_groups = k <= min(kThreads, kFewEntries / 2);
    if (has_groups) found = collect(bound_from_groups<kThreads>(count, entry_at, k, contenders));
    // The groups fail where a few of them hold most of the good entries.
    if (!has_groups || found > 2 * kFewEntries) {
      found = collect(bound_from_digits<kThreads>(count, entry_at, length, k, max(power_of_two_from(k), kFewEntries)));
    }
  }
  if (found <= kFewEntries) {
    for_each_rank<kThreads>(contenders, found, [&](int rank, const E& entry) {
      if (rank < k) emit(rank, entry);
    });
  } else {
    sort_in_block<kThreads>(contenders, found);
    for (int i = threadIdx.x; i < k; i += kThreads) emit(i, contenders[i]);
  }
}

/// One block for each chunk of each row leaves the chunk's best k as finalists. No chunk is shorter than k.
template <int kThreads, class T, bool kGreatest, int kCapacity>
void select_in_chunks(const void* values, void* finalists, int length, int chunks, int k) {
  const int row = blockIdx.x / chunks;
  const long long chunk = blockIdx.x % chunks;
  const int first = chunk * length / chunks;
  const int end = (chunk + 1) * length / chunks;
  const auto entry_at = [&](int i) { return entry_of<T, kGreatest>(values, row, length, first + i); };
  for_each_best<kThreads, kCapacity>(end - first, entry_at, length, k, [&](int rank, const Entry<T>& entry) {
    static_cast<Entry<T>*>(finalists)[blockIdx.x * k + rank] = entry;
  });
}

/// One block for each row picks from the finalists or, if there is one chunk, from the row itself.
template <int kThreads, class T, bool kGreatest, int kCapacity>
void select_in_rows(const void* values, const void* finalists, void* places, int length, int chunks, int k) {
  const int row = blockIdx.x;
  const auto entry_at = [&](int i) {
    return chunks > 1 ? static_cast<const Entry<T>*>(finalists)[row * chunks * k + i]
                      : entry_of<T, kGreatest>(values, row, length, i);
  };
  for_each_best<kThreads, kCapacity>(
      chunks > 1 ? chunks * k : length, entry_at, length, k,
      [&](int rank, const Entry<T>& entry) { static_cast<int*>(places)[row * k + rank] = entry.place; });
}

}  // namespace ingot
