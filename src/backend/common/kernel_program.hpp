// What a backend shows of a program to those who inspect it.
#pragma once

#include "backend/common/memory_plan.hpp"
#include "backend/common/program.hpp"

namespace ingot {

/// What follows from one set of sizes.
struct PlanReport {
  std::vector<std::string> tactics;  ///< For each step.
  /// In steps: one for each of the schedule's buffers, and then the scratch memory. Many have no bytes.
  std::vector<Lifetime> lifetimes;
  MemoryPlan memory;
};

/// A program of kernels alone, as either backend makes it.
class KernelProgram : public Program {
 public:
  /// Its steps are those of `steps()`, and its buffers have the types in which they are stored.
  virtual const Schedule& kernel_schedule() const = 0;
  /// What the float32 factors of that step's product are rounded to.
  virtual Precision rounding_of(size_t step) const = 0;
  virtual PlanReport plan_report(const Bindings& bindings) const = 0;
};

}  // namespace ingot
