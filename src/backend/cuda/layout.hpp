#pragma once

#include "backend/common/memory_plan.hpp"
#include "backend/cuda/program.hpp"

namespace ingot::cuda {

/// How a program runs at some sizes: which steps have work, which may overlap, and where everything lies in the arena.
struct Layout {
  Layout(const GpuProgram& program, const Bindings& bindings);

  struct PlacedStep {
    const Variant* variant;
    std::vector<size_t> places;  ///< For each slot, in `memory`.
    bool has_work = false;
    bool runs_beside = false;  ///< It shares no memory with the steps since the last that waited, so it need not wait.
    size_t time = 0;           ///< Counts the steps that wait, from 1. It is 0 for a step without work.
  };

  std::vector<PlacedStep> steps;
  std::vector<Lifetime> lifetimes;  ///< In the steps' times: the schedule's buffers, then the extras.
  MemoryPlan memory;
};

}  // namespace ingot::cuda
