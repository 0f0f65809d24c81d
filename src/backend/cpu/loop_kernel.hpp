#pragma once

#include "backend/cpu/fixed_lookups.hpp"
#include "backend/cpu/row_passes.hpp"
#include "backend/cpu/tiles/formulas.hpp"
#include "loop/lower.hpp"

namespace ingot::cpu {

/// A loop that writes a step's output: as generated code if it can, else on the tile interpreter.
class CompiledLoop {
 public:
  CompiledLoop(loop::Loop loop, StepFormat format, std::string source);

  /// This outlives the launch.
  Launch plan(const Bindings& bindings) const;

 private:
  loop::Loop loop_;
  StepFormat format_;
  std::string source_;
  FixedLookups lookups_;
  std::optional<RowLoop> row_loop_;
  std::optional<RowPasses> row_passes_;
  TileFormulas formulas_;
};

/// Runs any step as loops.
Kernel loop_kernel(const Step& step, const StepFormat& format);

/// The same for sizes that the step's own kernel does not take. It generates no code.
Launch plan_interpreted(const Step& step, const StepFormat& format, const Bindings& bindings);

}  // namespace ingot::cpu
