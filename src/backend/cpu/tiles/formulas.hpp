// Generated code for the arithmetic of a loop whose loads only the tile interpreter can do.
#pragma once

#include <map>

#include "backend/cpu/jit/row_kernel.hpp"
#include "loop/loop.hpp"

namespace ingot::cpu {

/// Computes one instruction from earlier ones, in registers.
struct TileFormula {
  struct Operand {
    loop::Id id;
    bool varies_along_lanes;
  };

  std::vector<Operand> operands;
  RowKernel kernel;
};

/// By the instruction that they compute, the quickest first. Which ones suit depends on the tiling, and so on the
/// sizes.
using TileFormulas = std::multimap<loop::Id, TileFormula>;

/// For what the loop stores or folds, where that takes more than a few ops.
TileFormulas tile_formulas(const loop::Loop& loop);

}  // namespace ingot::cpu
