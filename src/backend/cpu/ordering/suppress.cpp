#include <algorithm>
#include <array>

#include "backend/cpu/ordering/plans.hpp"
#include "backend/cpu/tiles/simd.hpp"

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

/// The kept boxes lie in blocks of this many, one coordinate after another.
constexpr int64_t block_boxes = 16;
constexpr int64_t corners = 4;

float overlap_with(const float* box, float a, float b, float c, float d) {
  const std::array other = {a, b, c, d};
  return ordering::intersection_over_union(box, other.data());
}

void find_overlap(const float* box, const float* blocks, int64_t count, float limit, bool* found) {
  const std::array own = {box[0], box[1], box[2], box[3]};
  int overlaps = 0;
  for (; count > 0 && overlaps == 0; count -= block_boxes, blocks += corners * block_boxes) {
#pragma omp simd reduction(| : overlaps)
    for (int i = 0; i < block_boxes; ++i) {
      const auto at = [&](int corner) { return blocks[corner * block_boxes + i]; };
      overlaps |= overlap_with(own.data(), at(0), at(1), at(2), at(3)) > limit ? 1 : 0;
    }
  }
  *found = overlaps != 0;
}

/// A block starts as copies of its first box, so that it is always whole.
void add_box(const float* box, int64_t count, float* blocks) {
  const auto [block, place] = std::div(count, block_boxes);
  for (int64_t corner = 0; corner < corners; ++corner) {
    std::fill_n(blocks + (block * corners + corner) * block_boxes + place, place == 0 ? block_boxes : 1, box[corner]);
  }
}

/// Fills `kept` from the front, and returns how far. A box meets the kept ones only when it reaches the top of the
/// heap, so that most are never compared at all.
int keep_best(const ordering::Boxes& boxes, Contender* heap, std::span<Contender> kept, float* blocks) {
  static const auto find_any_overlap = best_version<&find_overlap>();
  const bool is_plain = !(boxes.sigma > 0) && !boxes.has_overlaps;
  Contender* end = heap;
  for (int i = 0; i < boxes.count; ++i) {
    if (boxes.scores[i] > boxes.score_floor) *end++ = {boxes.scores[i], boxes.scores[i], i, 0};
  }
  std::make_heap(heap, end);
  int count = 0;
  while (end != heap && count < std::ssize(kept)) {
    std::pop_heap(heap, end--);
    Contender& best = *end;
    if (is_plain) {
      const float* box = boxes.geometry + corners * best.place;
      bool is_out = false;
      find_any_overlap(box, blocks, count, boxes.overlap_limit, &is_out);
      if (is_out) continue;
      add_box(box, count, blocks);
      best.compared = count;
    }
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
  const size_t list_bytes = whole_cache_lines((count + most) * sizeof(Contender));
  const size_t part_bytes = list_bytes + rounded_up(most, block_boxes) * corners * sizeof(float);
  return {"suppress", sharing.parts() * part_bytes, [=](const Operands& operands) {
            const auto input = [&](size_t i) { return sized.inputs[i].in<float>(operands); };
            const float sigma = is_soft ? *input(Suppress::sigma_input) : 0;
            const ordering::Boxes boxes{input(0), input(1), count, op.has_overlaps, *input(2), *input(3), sigma};
            sharing.run([&](int64_t part, int64_t first, int64_t end) {
              auto* heap = reinterpret_cast<Contender*>(operands.scratch + part * part_bytes);
              const std::span kept(heap + count, most);
              auto* blocks = reinterpret_cast<float*>(operands.scratch + part * part_bytes + list_bytes);
              for (int64_t row = first; row < end; ++row) {
                const int found = keep_best(boxes.of_row(row, rows_per_geometry), heap, kept, blocks);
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
