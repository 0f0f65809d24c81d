#include "backend/common/memory_plan.hpp"

#include <algorithm>
#include <bit>
#include <numeric>
#include <utility>

namespace ingot {
namespace {

struct Range {
  size_t begin;
  size_t end;
};

/// Bytes of the arena, as sorted ranges that do not touch.
class RangeSet {
 public:
  void add(Range range) {
    const auto first = std::ranges::lower_bound(ranges_, range.begin, {}, &Range::end);
    const auto past = std::ranges::upper_bound(ranges_, range.end, {}, &Range::begin);
    if (first != past) range = {std::min(range.begin, first->begin), std::max(range.end, std::prev(past)->end)};
    ranges_.insert(ranges_.erase(first, past), range);
  }

  size_t first_gap(size_t offset, size_t bytes) const {
    auto range = std::ranges::upper_bound(ranges_, offset, {}, &Range::end);
    for (; range != ranges_.end() && range->begin < offset + bytes; ++range) offset = range->end;
    return offset;
  }

 private:
  std::vector<Range> ranges_;
};

/// What is taken when, in a binary tree over the steps, so that a lifetime meets a few sets and not every other one.
class Timeline {
 public:
  explicit Timeline(size_t steps) : steps_(std::bit_ceil(steps)), periods_(2 * steps_) {}

  /// Takes the lowest gap that is free for the whole life.
  size_t take(const Lifetime& life, size_t bytes) {
    obstacles_.clear();
    records_.clear();
    collect(life, 1, 0, steps_);
    size_t offset = 0;
    for (size_t before = 1; std::exchange(before, offset) != offset;) {
      for (const RangeSet* taken : obstacles_) offset = taken->first_gap(offset, bytes);
    }
    for (RangeSet* taken : records_) taken->add({offset, offset + bytes});
    return offset;
  }

 private:
  struct Period {
    RangeSet throughout;  ///< By lifetimes that cover it, but not its parent.
    RangeSet within;      ///< By those, and by any that cover a part of it.
  };

  void collect(const Lifetime& life, size_t place, size_t first, size_t steps) {
    if (life.last < first || life.first >= first + steps) return;
    Period& period = periods_[place];
    records_.push_back(&period.within);
    if (life.first <= first && life.last + 1 >= first + steps) {
      obstacles_.push_back(&period.within);
      records_.push_back(&period.throughout);
      return;
    }
    obstacles_.push_back(&period.throughout);
    collect(life, 2 * place, first, steps / 2);
    collect(life, 2 * place + 1, first + steps / 2, steps / 2);
  }

  size_t steps_;
  std::vector<Period> periods_;
  std::vector<const RangeSet*> obstacles_;
  std::vector<RangeSet*> records_;
};

}  // namespace

std::vector<Lifetime> buffer_lifetimes(const Schedule& schedule, const Bindings& bindings) {
  std::vector<Lifetime> lifetimes(schedule.buffers.size());
  for (size_t time = 0; time < schedule.steps.size(); ++time) {
    const Step& step = schedule.steps[time];
    for (const BufferId input : step.inputs) lifetimes[input].last = time;
    const Buffer& made = schedule.buffers[step.output];
    if (made.kind != Buffer::Kind::temporary) continue;
    const Dim bytes = made.elements * static_cast<int64_t>(size_of(made.dtype));
    lifetimes[step.output] = {static_cast<size_t>(bytes.evaluate(bindings)), time, time};
  }
  return lifetimes;
}

/// The largest goes first.
MemoryPlan plan_memory(std::span<const Lifetime> lifetimes) {
  std::vector<size_t> order(lifetimes.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(), [&](size_t i) { return lifetimes[i].bytes; });
  size_t last = 0;
  for (const Lifetime& life : lifetimes) last = std::max(last, life.last);

  MemoryPlan plan{std::vector<size_t>(lifetimes.size(), 0), 0};
  Timeline timeline(last + 1);
  for (const size_t next : order) {
    const size_t bytes = (lifetimes[next].bytes + arena_alignment - 1) / arena_alignment * arena_alignment;
    if (bytes == 0) break;
    plan.offsets[next] = timeline.take(lifetimes[next], bytes);
    plan.bytes = std::max(plan.bytes, plan.offsets[next] + bytes);
  }
  return plan;
}

}  // namespace ingot
