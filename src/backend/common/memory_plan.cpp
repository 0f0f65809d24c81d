#include "backend/common/memory_plan.hpp"

#include <algorithm>
#include <numeric>

namespace ingot {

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

/// The largest goes first, each into the lowest gap that is free for its whole life.
MemoryPlan plan_memory(std::span<const Lifetime> lifetimes) {
  std::vector<size_t> order(lifetimes.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(), [&](size_t i) { return lifetimes[i].bytes; });
  const auto padded = [&](size_t i) {
    return (lifetimes[i].bytes + arena_alignment - 1) / arena_alignment * arena_alignment;
  };

  MemoryPlan plan{std::vector<size_t>(lifetimes.size(), 0), 0};
  std::vector<size_t> placed;  // by offset
  for (const size_t next : order) {
    if (lifetimes[next].bytes == 0) break;
    size_t offset = 0;
    for (const size_t other : placed) {
      if (plan.offsets[other] >= offset + padded(next)) break;
      const bool coexist =
          lifetimes[other].first <= lifetimes[next].last && lifetimes[next].first <= lifetimes[other].last;
      if (coexist) offset = std::max(offset, plan.offsets[other] + padded(other));
    }
    plan.offsets[next] = offset;
    plan.bytes = std::max(plan.bytes, offset + padded(next));
    placed.insert(std::ranges::upper_bound(placed, offset, {}, [&](size_t i) { return plan.offsets[i]; }), next);
  }
  return plan;
}

}  // namespace ingot
