#include <algorithm>

#include "backend/cpu/ordering/plans.hpp"

namespace ingot::cpu {
namespace {

struct Contender {
  float priority;
  float score;
  int place;
  int compared;  ///< With how many of the kept boxes.

  bool operator<(const Contender& other) const {
    return priority < other.priority || (priority == other.priority && place > other.place);
  }
};

/// Fills `kept` from the front, and returns how far. A box meets the kept ones only when it reaches the top of the
/// heap, so that most are never compared at all.
int keep_best(const ordering::Boxes& boxes, Contender* heap, std::span<Contender> kept) {
  Contender* end = heap;
  for (int i = 0; i < boxes.count; ++i) {
    if (boxes.scores[i] > boxes.score_floor) *end++ = {boxes.scores[i], boxes.scores[i], i, 0};
  }
  std::make_heap(heap, end);
  int count = 0;
  while (end != heap && count < std::ssize(kept)) {
    std::pop_heap(heap, end--);
    Contender& best = *end;
    while (best.compared < count && best.score > boxes.score_floor) {
      best.score = boxes.lowered(best.score, best.place, kept[best.compared++].place);
    }
    if (!(best.score > boxes.score_floor)) continue;
    const float priority = boxes.priority(best.score, best.place);
    if (std::exchange(best.priority, priority) == priority) {
      kept[count++] = best;
    } else {
      std::push_heap(heap, ++end);
    }
  }
  return count;
}

}  // namespace

Launch plan(const Suppress& op, const SizedOp& sized) {
  const bool is_soft = sized.inputs.size() > Suppress::sigma_input;
  const int64_t rows = sized.result[0] * sized.result[1];
  const int64_t most = sized.result[2];
  const auto count = static_cast<int>(sized.inputs[1].shape[2]);
  const auto rows_per_geometry = static_cast<int>(sized.result[1] / sized.inputs[0].shape[1]);
  const Sharing sharing(rows, rows * (4LL * count + most * most));
  const size_t part_bytes = whole_cache_lines((count + most) * sizeof(Contender));
  return {"suppress", sharing.parts() * part_bytes, [=](const Operands& operands) {
            const auto input = [&](size_t i) { return sized.inputs[i].in<float>(operands); };
            const float sigma = is_soft ? *input(Suppress::sigma_input) : 0;
            const ordering::Boxes boxes{input(0), input(1), count, op.has_overlaps, *input(2), *input(3), sigma};
            sharing.run([&](int64_t part, int64_t first, int64_t end) {
              auto* heap = reinterpret_cast<Contender*>(operands.scratch + part * part_bytes);
              const std::span kept(heap + count, most);
              for (int64_t row = first; row < end; ++row) {
                const int found = keep_best(boxes.of_row(row, rows_per_geometry), heap, kept);
                std::ranges::fill(kept.subspan(found), Contender{0, 0, -1, 0});
                for (int64_t i = 0; i < most; ++i) {
                  if (is_soft) {
                    float* pair = static_cast<float*>(operands.output) + 2 * (row * most + i);
                    pair[0] = static_cast<float>(kept[i].place);
                    pair[1] = kept[i].score;
                  } else {
                    static_cast<int*>(operands.output)[row * most + i] = kept[i].place;
                  }
                }
              }
            });
          }};
}

}  // namespace ingot::cpu
