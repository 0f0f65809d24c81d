#pragma once

#include "backend/common/schedule.hpp"

namespace ingot {

/// Memory that is in use from step `first` to step `last`, both included.
struct Lifetime {
  size_t bytes = 0;
  size_t first = 0;
  size_t last = 0;
};

struct MemoryPlan {
  std::vector<size_t> offsets;  ///< One for each lifetime.
  size_t bytes = 0;
};

constexpr size_t arena_alignment = 256;

/// One for each buffer, with no bytes for all but the temporaries. A backend appends those of its scratch memory.
std::vector<Lifetime> buffer_lifetimes(const Schedule& schedule, const Bindings& bindings);

/// Places the lifetimes in one arena, so that those which overlap in time do not in space.
MemoryPlan plan_memory(std::span<const Lifetime> lifetimes);

}  // namespace ingot
