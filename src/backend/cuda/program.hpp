#pragma once

#include "backend/common/memory_plan.hpp"
#include "backend/common/program.hpp"
#include "backend/cuda/kernel_library.hpp"

namespace ingot::cuda {

/// A step's tactic for sizes near one profile.
struct Variant {
  std::string name;
  std::shared_ptr<const Tactic> tactic;
  std::vector<Function> functions;
  std::vector<std::shared_ptr<void>> constants =
      {};               ///< For each slot; null unless it is a constant that a kernel reads.
  double log_size = 0;  ///< Of the step, at that profile.
};

/// The variant of each step for some sizes, and where everything lies in the arena.
struct Layout {
  std::vector<const Variant*> variants;
  MemoryPlan memory;                 ///< The schedule's buffers, then the extras.
  std::vector<size_t> first_extras;  ///< For each step, the place in `memory` of its first extra.
};

/// How much a step reads and writes, on a scale where equal distances are equal ratios.
double log_size_of(const Schedule& schedule, const Step& step, const Bindings& bindings);

struct GpuProgram final : Program {
  int device = 0;
  Target target;
  Schedule schedule;
  std::vector<std::vector<Variant>> variants;  ///< For each step.
  std::string saved_tuning;

  Layout layout(const Bindings& bindings) const;

  std::unique_ptr<Executor> executor() const override;
  std::vector<StepReport> steps() const override;
  size_t arena_bytes(const Bindings& bindings) const override { return layout(bindings).memory.bytes; }
  std::string tuning() const override { return saved_tuning; }
};

}  // namespace ingot::cuda
