#pragma once

#include "backend/common/kernel_program.hpp"
#include "backend/cuda/kernel_library.hpp"

namespace ingot::cuda {

/// A step's tactic for sizes near one profile.
struct Variant {
  std::string name;
  std::shared_ptr<const Tactic> tactic;
  std::vector<Function> functions;
  /// For each slot; null unless it is a constant that a kernel reads.
  std::vector<std::shared_ptr<void>> constants = {};
  double log_size = 0;  ///< Of the step, at that profile.
};

/// How much a step reads and writes, on a scale where equal distances are equal ratios.
double log_size_of(const Schedule& schedule, const Step& step, const Bindings& bindings);

struct GpuProgram final : KernelProgram {
  int device = 0;
  Target target;
  Schedule schedule;
  std::vector<std::vector<Variant>> variants;  ///< For each profile and each step.
  std::vector<Precision> roundings;            ///< For each step.
  std::string saved_tuning;

  /// Those of the nearest profile.
  const std::vector<Variant>& variants_for(const Bindings& bindings) const;

  std::unique_ptr<Executor> executor() const override;
  std::vector<StepReport> steps() const override;
  size_t arena_bytes(const Bindings& bindings) const override;
  std::string tuning() const override { return saved_tuning; }
  const Schedule& kernel_schedule() const override { return schedule; }
  Precision rounding_of(size_t step) const override { return roundings[step]; }
  PlanReport plan_report(const Bindings& bindings) const override;
};

}  // namespace ingot::cuda
