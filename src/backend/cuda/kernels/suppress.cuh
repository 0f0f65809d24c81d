// Non-max suppression, with one block for each class of each image.
#pragma once

#include "common.cuh"
#include "ordering_math.hpp"

namespace ingot {

inline float number_at(const void* buffer) { return *static_cast<const float*>(buffer); }

/// Goes through the boxes in `sorted`, best first, 32 at a time. Each warp compares one of them with the kept boxes and
/// with the others of the 32. Which of them stay then follows from those bits alone.
template <int kThreads, bool kHasOverlaps>
void suppress_hard(const void* geometry, const void* scores, const void* overlap_limit, const void* score_floor,
                   const void* sorted, void* result, int count, int rows_per_geometry, int most) {
  static_assert(kThreads == 32 * 32);
  __shared__ unsigned blockers[32];
  const auto boxes = ordering::Boxes{static_cast<const float*>(geometry),
                                     static_cast<const float*>(scores),
                                     count,
                                     kHasOverlaps,
                                     number_at(overlap_limit),
                                     number_at(score_floor),
                                     0}
                         .of_row(blockIdx.x, rows_per_geometry);
  const int* order = static_cast<const int*>(sorted) + blockIdx.x * count;
  int* kept = static_cast<int*>(result) + blockIdx.x * most;
  const int warp = threadIdx.x / 32;
  const int lane = threadIdx.x % 32;
  int kept_count = 0;
  for (unsigned first = 0; first < count && kept_count < most; first += 32) {
    // NaN sorts first, and must not end the search.
    if (boxes.scores[order[first]] <= boxes.score_floor) break;
    const int neighbour = order[min(first + lane, count - 1u)];
    const int box = __shfl_sync(~0u, neighbour, warp);
    const auto is_covered_by = [&](int other) { return boxes.overlap(box, other) > boxes.overlap_limit; };
    bool is_out = first + warp >= count || !(boxes.scores[box] > boxes.score_floor);
    for (int i = lane; i < kept_count && !is_out; i += 32) is_out = is_covered_by(kept[i]);
    is_out = __any_sync(~0u, is_out);
    // A box that is out already is marked as blocking itself.
    const unsigned mask = __ballot_sync(~0u, lane == warp ? is_out : lane < warp && is_covered_by(neighbour));
    if (lane == 0) blockers[warp] = mask;
    __syncthreads();
    unsigned staying = 0;
#pragma unroll
    for (int i = 0; i < 32; ++i) {
      if ((blockers[i] & (staying | 1u << i)) == 0) staying |= 1u << i;
    }
    const int place = kept_count + __popc(staying & ((1u << lane) - 1));
    if (warp == 0 && (staying >> lane & 1) != 0 && place < most) kept[place] = neighbour;
    kept_count += __popc(staying);
    __syncthreads();
  }
  for (unsigned i = kept_count + threadIdx.x; i < most; i += kThreads) kept[i] = -1;
}

/// Each round lowers every score in `lowered` by the box that was kept last, and finds the best that is left.
template <int kThreads, bool kHasOverlaps>
void suppress_soft(const void* geometry, const void* scores, const void* overlap_limit, const void* score_floor,
                   const void* sigma, void* lowered, void* result, int count, int rows_per_geometry, int most) {
  using Rank = unsigned long long;
  constexpr Rank kNone = ~Rank{0};
  const auto boxes = ordering::Boxes{static_cast<const float*>(geometry),
                                     static_cast<const float*>(scores),
                                     count,
                                     kHasOverlaps,
                                     number_at(overlap_limit),
                                     number_at(score_floor),
                                     number_at(sigma)}
                         .of_row(blockIdx.x, rows_per_geometry);
  float* current = static_cast<float*>(lowered) + blockIdx.x * count;
  float* kept = static_cast<float*>(result) + 2 * blockIdx.x * most;
  int round = 0;
  for (int last = -1; round < most; ++round) {
    Rank best = kNone;
    for (int i = threadIdx.x; i < count; i += kThreads) {
      float score = last < 0 ? boxes.scores[i] : current[i];
      if (last >= 0 && score > boxes.score_floor) score = i == last ? boxes.score_floor : boxes.lowered(score, i, last);
      current[i] = score;
      if (score > boxes.score_floor) best = min(best, Rank{~ordering::sort_key(boxes.priority(score, i))} << 32 | i);
    }
    best = fold_team<kThreads, kThreads, 1>(best, [](Rank a, Rank b) { return min(a, b); });
    if (best == kNone) break;
    last = int(best);
    if (last % kThreads == threadIdx.x) {
      kept[2 * round] = last;
      kept[2 * round + 1] = current[last];
    }
  }
  for (int i = 2 * round + threadIdx.x; i < 2 * most; i += kThreads) kept[i] = i % 2 == 0 ? -1 : 0;
}

}  // namespace ingot
