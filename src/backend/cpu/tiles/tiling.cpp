// Tries every pair of axes as the rows and lanes of a tile, against a rough model of the cycles that each would take.
#include "backend/cpu/tiles/tiling.hpp"

#include <algorithm>
#include <cmath>

#include "backend/cpu/threads.hpp"

namespace ingot::cpu {
namespace {

using Kind = loop::Instruction::Kind;

constexpr int64_t square_side = 32;      // For transposes, whose tiles must be wide both ways.
constexpr int64_t vector_elements = 16;  // Also those of a cache line.

constexpr double cycles_per_op = 20;
constexpr double cycles_per_row = 3;
constexpr double cycles_per_cache_line = 3;
constexpr double cycles_per_shuffled_element = 0.4;
constexpr double cycles_per_gathered_element = 3;
constexpr double cycles_per_folded_row = 16;

/// An access's stride along each variable, or nothing where it moves irregularly.
using Strides = std::vector<std::optional<int64_t>>;

struct PhaseProfile {
  Ints extents;  ///< Of the loop's variables, then of the phase's.
  std::vector<Strides> accesses = {};
  size_t ops = 0;
  size_t reductions = 0;
};

/// A variable as a tile axis. One that a phase lacks covers a single element there.
struct Choice {
  size_t variable = max_variables;
  int64_t step = 1;
};

PhaseProfile profile_of(const loop::Loop& loop, const loop::Phase& phase) {
  std::vector<loop::Axis> axes = loop.axes;
  axes.insert(axes.end(), phase.axes.begin(), phase.axes.end());
  require(axes.size() <= max_variables, "a loop over {} axes is too deep", axes.size());
  PhaseProfile profile{.extents = {}, .ops = phase.code.size() + 1};
  for (const loop::Axis& axis : axes) profile.extents.push_back(axis.extent.value());
  const auto add_access = [&](const loop::Instruction& access) {
    Strides& strides = profile.accesses.emplace_back();
    for (const loop::Axis& axis : axes) {
      const std::optional<Dim> stride = access.position.stride_of(axis.variable);
      const auto varies = [&](loop::Id operand) { return loop::varies_with(loop, operand, axis.variable); };
      const bool is_regular = stride && std::ranges::none_of(access.operands, varies);
      strides.push_back(is_regular ? stride->constant() : std::nullopt);
    }
  };
  for (const loop::Id id : phase.code) {
    if (loop.code[id].kind == Kind::load) add_access(loop.code[id]);
    if (loop.code[id].kind == Kind::reduce) ++profile.reductions;
  }
  if (phase.store) add_access({.kind = Kind::load, .dtype = {}, .position = phase.store->position});
  return profile;
}

/// The cycles for each element of a tile of `rows` by `lanes`.
double access_cost(std::optional<int64_t> row_stride, std::optional<int64_t> lane_stride, double rows, double lanes) {
  if (!lane_stride) return cycles_per_gathered_element;
  if (row_stride == 0 && lane_stride == 0) return 0;
  const auto lines_along = [](std::optional<int64_t> stride, double count) {
    return stride ? std::max(static_cast<double>(std::abs(*stride)) / vector_elements, 1 / count) : 1;
  };
  const double lines = std::min({lines_along(row_stride, rows), lines_along(lane_stride, lanes), 1.0});
  double moves = 1;
  if (lane_stride == 0 || lane_stride == 1) moves = 1.0 / vector_elements + cycles_per_row / lanes;
  if (row_stride == 1 && lane_stride != 1 && lanes > 1) {
    // Lines that lie far apart crowd each other out of the cache before the next tile comes for the rest of them.
    const bool leaves_lines = rows < vector_elements && std::abs(*lane_stride) > vector_elements * vector_elements;
    if (!leaves_lines) moves = std::min(moves, cycles_per_shuffled_element);
  }
  if (lane_stride == 1 && (rows == 1 || row_stride == static_cast<int64_t>(lanes))) moves = 0;
  return moves + lines * cycles_per_cache_line + (row_stride ? 0 : cycles_per_gathered_element / lanes);
}

double phase_cost(const PhaseProfile& phase, size_t outer_axes, Choice row, Choice lane) {
  const auto covered = [&](Choice choice) {
    if (choice.variable >= phase.extents.size()) return 1.0;
    return static_cast<double>(std::clamp<int64_t>(phase.extents[choice.variable], 1, choice.step));
  };
  const double rows = covered(row);
  const double lanes = covered(lane);
  double cycles = static_cast<double>(phase.ops) * (cycles_per_op / (rows * lanes) + 1.0 / vector_elements);
  for (const Strides& strides : phase.accesses) {
    const std::optional<int64_t> row_stride = rows > 1 ? strides[row.variable] : 0;
    const double cost = access_cost(row_stride, lanes > 1 ? strides[lane.variable] : 0, rows, lanes);
    // What is the same in every row, such as a bias, stays in place from one tile of rows to the next.
    const bool is_hoisted = rows > 1 && lanes > 1 && row_stride == 0 && lane.step >= phase.extents[lane.variable];
    cycles += is_hoisted ? cost * rows / static_cast<double>(phase.extents[row.variable]) : cost;
  }
  if (lanes > 1 && lane.variable >= outer_axes) {
    cycles += static_cast<double>(phase.reductions) * cycles_per_folded_row / lanes;
  } else if (rows > 1 && row.variable >= outer_axes) {
    cycles += static_cast<double>(phase.reductions) * cycles_per_row / lanes;
  }
  for (const int64_t extent : phase.extents) cycles *= static_cast<double>(extent);
  return cycles;
}

/// The step of at most `limit` that cuts `extent` most evenly into multiples of `unit`.
int64_t even_step(int64_t extent, int64_t limit, int64_t unit) {
  if (extent <= limit) return std::max<int64_t>(extent, 1);
  return ceil_div(extent, ceil_div(extent, limit) * unit).value() * unit;
}

std::vector<TileAxis> tile_axes(std::span<const loop::Axis> axes, size_t first_variable, Choice row, Choice lane) {
  std::vector<TileAxis> result;
  for (const loop::Axis& axis : axes) {
    TileAxis& added = result.emplace_back(TileAxis{first_variable + result.size(), axis.extent.value()});
    for (const auto& [choice, span] : {std::pair(row, along_rows), std::pair(lane, along_lanes)}) {
      if (choice.variable != added.variable || std::min(choice.step, added.extent) <= 1) continue;
      added.step = std::min(choice.step, added.extent);
      added.span = span;
    }
  }
  return result;
}

/// Shrinks the tiles until every thread can have one.
void share_out(std::vector<TileAxis>& axes, int threads) {
  for (TileAxis& axis : axes) {
    const int64_t unit = axis.span == along_lanes ? vector_elements : 1;
    while (tile_count(axes) < threads && axis.step > unit) axis.step = ceil_div(axis.step, 2 * unit).value() * unit;
  }
}

}  // namespace

Tiling choose_tiling(const loop::Loop& loop) {
  std::vector<PhaseProfile> phases;
  Ints extents;
  for (const loop::Phase& phase : loop.phases) {
    const Ints& own = phases.emplace_back(profile_of(loop, phase)).extents;
    extents.resize(std::max(extents.size(), own.size()));
    for (size_t i = 0; i < own.size(); ++i) extents[i] = std::max(extents[i], own[i]);
  }

  Choice best_row;
  Choice best_lane;
  double least_cycles = HUGE_VAL;
  const auto consider = [&](Choice row, Choice lane) {
    double cycles = 0;
    for (const PhaseProfile& phase : phases) cycles += phase_cost(phase, loop.axes.size(), row, lane);
    if (cycles < least_cycles) std::tie(least_cycles, best_row, best_lane) = std::tuple(cycles, row, lane);
  };
  consider({}, {});
  for (size_t lane_variable = extents.size(); lane_variable-- > 0;) {
    for (const int64_t limit : {max_tile_elements, square_side}) {
      const Choice lane{lane_variable, even_step(extents[lane_variable], limit, vector_elements)};
      consider({}, lane);
      for (size_t variable = extents.size(); variable-- > 0;) {
        if (variable == lane_variable) continue;
        consider({variable, even_step(extents[variable], max_tile_elements / lane.step, 1)}, lane);
      }
    }
  }

  Tiling tiling{tile_axes(loop.axes, 0, best_row, best_lane), {}, threads_for(least_cycles)};
  for (const loop::Phase& phase : loop.phases) {
    tiling.phase_axes.push_back(tile_axes(phase.axes, loop.axes.size(), best_row, best_lane));
  }
  share_out(tiling.axes, tiling.threads);
  if (tile_count(tiling.axes) <= 1) tiling.threads = 1;
  return tiling;
}

}  // namespace ingot::cpu
