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
  // Only those placed in the same eras can be in the way, which keeps a long graph from taking quadratic time.
  constexpr size_t era_steps = 64;
  std::vector<std::vector<size_t>> placed_in_era;
  std::vector<size_t> neighbours;
  for (const size_t next : order) {
    const Lifetime& life = lifetimes[next];
    if (life.bytes == 0) break;
    placed_in_era.resize(std::max(placed_in_era.size(), life.last / era_steps + 1));
    neighbours.clear();
    for (size_t era = life.first / era_steps; era <= life.last / era_steps; ++era) {
      for (const size_t other : placed_in_era[era]) {
        const size_t meeting = std::max(life.first, lifetimes[other].first);
        if (meeting / era_steps == era && meeting <= std::min(life.last, lifetimes[other].last))
          neighbours.push_back(other);
      }
      placed_in_era[era].push_back(next);
    }
    std::ranges::sort(neighbours, {}, [&](size_t i) { return plan.offsets[i]; });
    size_t offset = 0;
    for (const size_t other : neighbours) {
      if (plan.offsets[other] >= offset + padded(next)) break;
      offset = std::max(offset, plan.offsets[other] + padded(other));
    }
    plan.offsets[next] = offset;
    plan.bytes = std::max(plan.bytes, offset + padded(next));
  }
  return plan;
}

}  // namespace ingot
