// Which ways of spreading a loop over threads are worth timing.
#include <algorithm>
#include <bit>

#include "backend/cuda/codegen/lanes.hpp"
#include "backend/cuda/codegen/loop_kernel.hpp"

namespace ingot::cuda {
namespace {

using loop::Instruction;

int64_t count_of(const std::vector<loop::Axis>& axes, const Bindings& profile) {
  int64_t count = 1;
  for (const loop::Axis& axis : axes) count *= std::max<int64_t>(axis.extent.evaluate(profile), 1);
  return count;
}

int64_t power_of_two_within(int64_t value, int64_t limit) {
  return static_cast<int64_t>(std::bit_floor(static_cast<std::uint64_t>(std::clamp<int64_t>(value, 1, limit))));
}

/// Whether some load of `code` walks through memory as `axis` advances.
bool reads_along(const loop::Loop& loop, std::span<const loop::Id> code, const loop::Axis& axis) {
  return std::ranges::any_of(code, [&](loop::Id id) {
    return loop.code[id].kind == Instruction::Kind::load && loop.code[id].position.stride_of(axis.variable) == Dim(1);
  });
}

/// As many elements as make 16 bytes in the narrowest buffer, but no more than 8.
int64_t widest_vector(const loop::Loop& loop, const std::vector<Slot>& slots, size_t output_slot) {
  size_t narrowest = size_of(slots[output_slot].dtype);
  for (const Instruction& instruction : loop.code) {
    if (instruction.kind == Instruction::Kind::load)
      narrowest = std::min(narrowest, size_of(slots[instruction.buffer].dtype));
  }
  return static_cast<int64_t>(16 / std::max<size_t>(narrowest, 2));
}

class ScheduleList {
 public:
  ScheduleList(const loop::Loop& loop, int64_t widest, const Target& target, const Bindings& profile)
      : loop_(loop),
        phase_(loop.phases.front()),
        widest_(widest),
        points_(count_of(loop.axes, profile)),
        steps_(count_of(phase_.axes, profile)),
        busy_threads_(int64_t{target.multiprocessors} * 512) {}

  std::vector<LoopSchedule> list() && {
    const bool follows_points = !loop_.axes.empty() && reads_along(loop_, phase_.code, loop_.axes.back());
    const bool follows_phase = !phase_.axes.empty() && reads_along(loop_, phase_.code, phase_.axes.back());
    if (!phase_.axes.empty() && (!follows_points || (follows_phase && !loop_.phases.back().axes.empty())) &&
        steps_ >= 8)
      add_along_phases();
    const int64_t vector = loop_.axes.empty() ? 1 : vector_width(loop_.axes.back().extent, widest_);
    if (phase_.axes.empty()) {
      add_elementwise(vector);
    } else if (schedules_.empty() || (points_ >= busy_threads_ / 8 &&
                                      (steps_ < 128 || !reads_along(loop_, phase_.code, phase_.axes.back())))) {
      add_along_points(vector);
    }
    return std::move(schedules_);
  }

 private:
  void add(const LoopSchedule& schedule) {
    const bool fits = schedule.rows == 1 || (loop_.axes.size() > 1 && row_axis().extent.divisible_by(schedule.rows));
    if (fits && std::ranges::count(schedules_, schedule) == 0) schedules_.push_back(schedule);
  }

  const loop::Axis& row_axis() const { return loop_.axes[loop_.axes.size() - 2]; }

  void add_elementwise(int64_t vector) {
    add({.vector = vector});
    if (loop_.axes.size() < 2 || !reads_along(loop_, phase_.code, row_axis())) return;
    // A transpose: a square of elements in each thread makes both its loads and its stores wide.
    add({.vector = vector, .rows = vector_width(row_axis().extent, widest_)});
    add({.vector = 1});
  }

  void add_along_phases() {
    int64_t vector = widest_;
    for (const loop::Phase& phase : loop_.phases) {
      if (!phase.axes.empty()) vector = vector_width(phase.axes.back().extent, vector);
    }
    const int64_t loads = steps_ / vector;
    if (phase_.axes.size() == 1 && phase_.axes.front().extent.is_constant() && loop_.phases.size() > 2) {
      const int64_t largest = vector_width(loads, 256);
      for (int64_t team = largest; team * 4 >= largest && team * max_held_vectors >= loads && team > 1; team /= 2) {
        if (team * 4 < loads && team < largest) break;
        add({.vector = vector,
             .team = team,
             .along_phases = true,
             .fetches_constants = points_ * team < busy_threads_});
      }
    }
    add({.vector = vector,
         .team = power_of_two_within(loads, points_ * 32 < busy_threads_ ? 1024 : 32),
         .along_phases = true});
    add({.vector = vector, .team = power_of_two_within(loads / 4, 256), .along_phases = true});
  }

  void add_along_points(int64_t vector) {
    const int64_t half = std::max<int64_t>(vector / 2, 1);
    const int64_t threads = points_ / vector;
    if (const int64_t team =
            power_of_two_within(std::min(busy_threads_ / std::max<int64_t>(threads, 1), steps_ / 4), 128);
        team > 2) {
      add({.vector = vector, .team = team});
      add({.vector = std::min<int64_t>(vector, 2), .team = team});
    }
    add({.vector = vector});
    if (threads < busy_threads_) {
      add({.vector = half});
      add({.vector = std::min<int64_t>(vector, 2)});
    }
    // Neighbouring windows overlap, so a thread that takes several loads less.
    const bool is_window = phase_.axes.size() > 1 && steps_ <= 64 && loop_.axes.size() > 1;
    if (!is_window || threads < busy_threads_ / 4) return;

    add({.vector = vector, .rows = row_axis().extent.divisible_by(4) ? 4 : 2});
    for (const int64_t rows : {4, 5, 7, 8}) add({.vector = half, .rows = rows});
  }

  const loop::Loop& loop_;
  const loop::Phase& phase_;
  int64_t widest_;
  int64_t points_;
  int64_t steps_;
  int64_t busy_threads_;  ///< Enough to fill the GPU.
  std::vector<LoopSchedule> schedules_;
};

}  // namespace

std::string LoopSchedule::name() const {
  const std::string tile = rows > 1 ? format("{}x{}", rows, vector) : format("{}", vector);
  return format("loop {}{}{}", tile,
                team > 1 || along_phases ? format(" {} {}", along_phases ? "row team" : "team", team) : "",
                fetches_constants ? " fetching" : "");
}

std::vector<LoopSchedule> loop_schedules(const loop::Loop& loop, const std::vector<Slot>& slots, size_t output_slot,
                                         const Target& target, const Bindings& profile) {
  return ScheduleList(loop, widest_vector(loop, slots, output_slot), target, profile).list();
}

}  // namespace ingot::cuda
