#pragma once

#include "backend/cpu/tiles/program.hpp"

namespace ingot::cpu {

/// How a loop is cut into tiles. A tile axis belongs either to the loop or, in each phase, to that phase.
struct Tiling {
  std::vector<TileAxis> axes;
  std::vector<std::vector<TileAxis>> phase_axes;
  int threads = 1;
};

/// The tiling of a specialised loop with the least estimated cost. Small loops get one thread.
Tiling choose_tiling(const loop::Loop& loop);

/// Splits each axis that a position divides by a factor of its extent, which makes that position affine.
loop::Loop split_divided_axes(loop::Loop loop);

}  // namespace ingot::cpu
