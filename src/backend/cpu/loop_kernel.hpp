#pragma once

#include "backend/cpu/kernel.hpp"
#include "backend/cpu/row_passes.hpp"
#include "loop/lower.hpp"

namespace ingot::cpu {

/// Loops that write a step's output one after another, each as generated code if it can, else on the tile interpreter.
class Loops {
 public:
  Loops(std::vector<loop::Loop> loops, StepFormat format, std::string source);

  /// This outlives the launch.
  Launch plan(const Bindings& bindings) const;

 private:
  Launch plan_one(size_t index, const Bindings& bindings) const;

  std::vector<loop::Loop> loops_;
  std::vector<std::optional<RowLoop>> row_loops_;
  std::vector<std::optional<RowPasses>> row_passes_;
  StepFormat format_;
  std::string source_;
};

/// Runs any step as loops.
Kernel loop_kernel(const Step& step, const StepFormat& format);

/// The same for sizes that the step's own kernel does not take. It generates no code.
Launch plan_interpreted(const Step& step, const StepFormat& format, const Bindings& bindings);

}  // namespace ingot::cpu
