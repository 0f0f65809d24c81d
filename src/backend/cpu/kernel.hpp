#pragma once

#include <functional>
#include <span>

#include "backend/common/schedule.hpp"

namespace ingot::cpu {

/// The memory of one step in one call.
struct Operands {
  std::span<const void* const> inputs;
  void* output;
  std::byte* scratch;
};

/// A step prepared for known sizes. It belongs to one executor.
struct Launch {
  std::string tactic;
  size_t scratch_bytes = 0;
  std::function<void(const Operands&)> run;
};

/// Prepares a step for any sizes, on any thread. It owns what its launches share, and outlives them.
using Kernel = std::function<Launch(const Bindings&)>;

constexpr size_t cache_line = 64;

constexpr size_t whole_cache_lines(size_t bytes) { return (bytes + cache_line - 1) / cache_line * cache_line; }

}  // namespace ingot::cpu
