#pragma once

#include "backend/cuda/codegen/tactic.hpp"
#include "loop/loop.hpp"

namespace ingot::cuda {

/// A team keeps a row in registers if each member has at most this many vectors of it.
constexpr int64_t max_held_vectors = 8;

/// How a loop is spread over threads. Any schedule whose counts divide their axes is right at every size.
struct LoopSchedule {
  int64_t vector = 1;  ///< Points that a thread takes along the last axis.
  int64_t rows = 1;    ///< And along the one before it.
  int64_t team = 1;    ///< Threads that share one point's reductions.
  /// The team's members are neighbours, and `vector` applies to the phases' last axis instead.
  bool along_phases = false;
  /// With that: constants are loaded before the kernel waits for its inputs, which costs registers.
  bool fetches_constants = false;

  std::string name() const;
  bool operator==(const LoopSchedule&) const = default;
};

/// The schedules worth timing at these sizes, the likeliest first. The loop's axes are merged.
std::vector<LoopSchedule> loop_schedules(const loop::Loop& loop, const std::vector<Slot>& slots, size_t output_slot,
                                         const Target& target, const Bindings& profile);

Kernel write_loop_kernel(const loop::Loop& loop, const LoopSchedule& schedule, const std::vector<Slot>& slots,
                         size_t output_slot);

/// The kernels that compute a whole Fused body, each with its likeliest schedule.
std::vector<Kernel> write_loop_kernels(const Graph& body, const std::vector<Slot>& slots, size_t output_slot,
                                       const Target& target, const Bindings& profile);

}  // namespace ingot::cuda
