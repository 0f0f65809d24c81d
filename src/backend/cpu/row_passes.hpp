// Loops that fold along contiguous rows, such as softmax, norms and reductions of the last axis, as generated code.
#pragma once

#include "backend/cpu/row_loop.hpp"

namespace ingot::cpu {

/// Each pass walks a few rows, and gives either one number for each, which later passes read, or the output.
struct RowPasses {
  struct Pass {
    std::optional<RowKernel> kernel;  ///< Without one, it stores an earlier int32 as int64, which fits no lane.
    Dim columns;
    std::optional<Formula::Fold> fold;
    std::vector<Access> accesses;  ///< Their strides are along `extents`.
  };

  Shape extents;  ///< The last counts the rows.
  std::vector<Pass> passes;
  Shape sizes;  ///< Those that the passes read as float32 numbers.
};

/// Nothing unless the loop has several phases, each along at most one axis, and a RowKernel can compute each.
std::optional<RowPasses> row_passes(const loop::Loop& loop, const StepFormat& format);

/// Nothing if the rows are too short to fill vectors.
std::optional<Launch> plan_row_passes(const RowPasses& loop, const std::string& source, const Bindings& bindings);

}  // namespace ingot::cpu
