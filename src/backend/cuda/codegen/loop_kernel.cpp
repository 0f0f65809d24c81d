#include "backend/cuda/codegen/loop_kernel.hpp"

#include <algorithm>

#include "backend/cuda/codegen/lanes.hpp"
#include "loop/lower.hpp"
#include "loop/rounding.hpp"

namespace ingot::cuda {
namespace {

constexpr int64_t block_threads = 128;
/// A phase's last axes are written out, so that neighbouring windows can share loads, up to this many points.
constexpr int64_t max_unrolled_points = 25;
/// A thread sums this many steps in float32, and such runs in float64, so that late terms do not vanish in the total.
constexpr int64_t longest_run = 128;
/// Keeps a kernel's arguments within their limit.
constexpr size_t max_loops_in_kernel = 32;

int64_t threads_for(const LoopSchedule& schedule) {
  return std::max(block_threads, schedule.team * (schedule.along_phases ? 1 : 8));
}

class LoopFunctionWriter {
 public:
  LoopFunctionWriter(SourceWriter& out, const loop::Loop& loop, const LoopSchedule& schedule, size_t output_slot)
      : loop_(loop::rounded_for(out.slot(output_slot).dtype, loop)),
        schedule_(schedule),
        output_slot_(output_slot),
        out_(out),
        threads_(threads_for(schedule)) {}

  /// Writes a function that does the work of one block, and returns the number of blocks.
  Dim write(std::string_view name) && {
    Ints counts(loop_.axes.size(), 1);
    if (!counts.empty() && !schedule_.along_phases) counts.back() = schedule_.vector;
    if (counts.size() > 1) counts[counts.size() - 2] = schedule_.rows;
    const Dim points = points_of(loop_.axes, counts);
    const int64_t per_block = threads_ / schedule_.team;

    out_.open(format("__forceinline__ void {}(const Args& args, unsigned block)", name));
    out_.line("const unsigned member = threadIdx.x / {} % {};", member_stride(), schedule_.team);
    out_.line("const unsigned point = block * {0} + threadIdx.x / {1} % {0};", per_block,
              schedule_.along_phases ? schedule_.team : 1);
    // Threads past the end repeat the last point without storing, since teams meet at barriers.
    const std::string count = out_.integer(points);
    out_.line("const bool active = point < {};", count);
    Lanes lanes = decode(Lanes(1), loop_.axes, counts, format("min(point, {} - 1u)", count));
    if (schedule_.fetches_constants) fetch_constants(lanes);
    out_.line("wait_for_inputs(args.status);");
    for (const loop::Phase& phase : loop_.phases) {
      if (phase.axes.empty()) {
        print_code(out_, loop_, phase.code, lanes);
        store(phase, lanes, "active && member == 0");
      } else if (held_vectors(phase) > 0) {
        write_held(phase, lanes);
      } else {
        write_nested(phase, lanes);
      }
    }
    out_.close();
    return ceil_div(points, per_block);
  }

 private:
  int64_t member_stride() const { return schedule_.along_phases ? 1 : threads_ / schedule_.team; }

  static Dim points_of(const std::vector<loop::Axis>& axes, const Ints& counts) {
    Dim points = 1;
    for (size_t i = 0; i < axes.size(); ++i) points = points * (axes[i].extent / counts[i]);
    return points;
  }

  /// Defines the axes' variables from the unsigned `number` of a group of points, which spans `counts` along them.
  Lanes decode(Lanes lanes, const std::vector<loop::Axis>& axes, const Ints& counts, std::string number) {
    std::vector<std::string> names(axes.size());
    for (size_t i = axes.size(); i-- > 0;) {
      const std::string extent = out_.integer(axes[i].extent / counts[i]);
      if (extent == "1" || extent == "0") {
        names[i] = out_.let("0");
        continue;
      }
      names[i] = out_.let(i == 0 ? format("int({})", number) : format("int({} % {})", number, extent));
      if (i > 0) number = out_.let(format("{} / {}", number, extent));
    }
    for (size_t i = 0; i < axes.size(); ++i) lanes = spread(lanes, axes[i], names[i], counts[i]);
    return lanes;
  }

  void store(const loop::Phase& phase, const Lanes& lanes, std::string_view condition) {
    if (!phase.store) return;
    out_.open(format("if ({})", condition));
    print_store(out_, loop_, *phase.store, output_slot_, lanes);
    out_.close();
  }

  Ints phase_counts(const loop::Phase& phase) const {
    Ints counts(phase.axes.size(), 1);
    if (schedule_.along_phases) counts.back() = schedule_.vector;
    if (schedule_.along_phases || schedule_.team > 1) return counts;
    int64_t room = max_unrolled_points;
    for (size_t i = counts.size(); i-- > 0;) {
      const int64_t extent = phase.axes[i].extent.constant().value_or(0);
      if (extent < 1 || extent > room) break;
      counts[i] = extent;
      room /= extent;
    }
    return counts;
  }

  /// How many vectors of the phase each member takes, if that is a small constant, or else 0.
  int64_t held_vectors(const loop::Phase& phase) const {
    const int64_t stride = schedule_.team * schedule_.vector;
    const int64_t length = phase.axes.size() == 1 ? phase.axes.front().extent.constant().value_or(0) : 0;
    return schedule_.along_phases && length % stride == 0 && length <= stride * max_held_vectors ? length / stride : 0;
  }

  Lanes held_lanes(const loop::Phase& phase, const Lanes& outer) {
    const Dim member = loop::make_axis(out_.let("int(member)"), schedule_.team).variable;
    Lanes lanes;
    for (const Lane& lane : outer) {
      for (int64_t i = 0; i < held_vectors(phase) * schedule_.vector; ++i) {
        const Dim vector = member + i / schedule_.vector * schedule_.team;
        lanes.emplace_back(lane).variables[phase.axes.front().variable.text()] =
            vector * schedule_.vector + i % schedule_.vector;
      }
    }
    return lanes;
  }

  void fetch_constants(const Lanes& outer) {
    const loop::Phase& phase = loop_.phases.back();
    std::vector<loop::Id> loads = phase.code;
    std::erase_if(loads, [&](loop::Id id) {
      const loop::Instruction& load = loop_.code[id];
      return load.kind != loop::Instruction::Kind::load || !load.operands.empty() ||
             !out_.slot(load.buffer).is_constant;
    });
    Lanes lanes = held_lanes(phase, outer);
    print_code(out_, loop_, loads, lanes);
  }

  /// Written out with no loop, so that later phases reuse what this one loads and computes.
  void write_held(const loop::Phase& phase, Lanes& outer) {
    const std::vector<loop::Id> reductions = begin_reductions(phase, outer);
    Lanes lanes = held_lanes(phase, outer);
    write_step(phase, reductions, lanes);
    fold_over_team(reductions, outer);
  }

  void write_step(const loop::Phase& phase, const std::vector<loop::Id>& reductions, Lanes& lanes) {
    print_code(out_, loop_, phase.code, lanes);
    for (const loop::Id id : reductions) {
      for (const Lane& lane : lanes) {
        out_.line("{0} = scalar::{1}({0}, {2});", lane.values.at(id), name_of(loop_.code[id].fn),
                  lane.values.at(loop_.code[id].operands.front()));
      }
    }
    store(phase, lanes, "active");
  }

  std::vector<loop::Id> begin_reductions(const loop::Phase& phase, Lanes& outer) {
    std::vector<loop::Id> reductions;
    for (const loop::Id id : phase.code) {
      const loop::Instruction& instruction = loop_.code[id];
      if (instruction.kind != loop::Instruction::Kind::reduce) continue;
      reductions.push_back(id);
      for (Lane& lane : outer)
        out_.line("auto {} = {};", lane.values[id] = out_.fresh_name(), print_literal(instruction.literal));
    }
    return reductions;
  }

  void write_nested(const loop::Phase& phase, Lanes& outer) {
    const std::vector<loop::Id> reductions = begin_reductions(phase, outer);
    const Ints counts = phase_counts(phase);
    const Dim steps = points_of(phase.axes, counts);
    const std::string end = out_.integer(steps);
    const int64_t run = longest_run * schedule_.team;
    std::vector<std::string> long_sums;
    for (const loop::Id id : reductions) {
      if (loop_.code[id].fn != Fn::add || loop_.code[id].dtype != DType::f32 || provably_non_negative(run - steps))
        continue;
      for (const Lane& lane : outer) out_.line("double {}_total = 0;", long_sums.emplace_back(lane.values.at(id)));
    }
    out_.open(long_sums.empty() ? "if (const unsigned first = member; true)"
                                : format("for (unsigned first = member; first < {}; first += {})", end, run));
    out_.line("#pragma unroll {}", std::clamp<int64_t>(64 / (std::ssize(outer) * element_count(counts)), 1, 8));
    out_.open(format("for (unsigned step = first; step < {}; step += {})",
                     long_sums.empty() ? end : format("min(first + {}u, unsigned({}))", run, end), schedule_.team));
    Lanes lanes = decode(outer, phase.axes, counts, "step");
    write_step(phase, reductions, lanes);
    out_.close();
    for (const std::string& sum : long_sums) out_.line("{0}_total += {0}, {0} = 0;", sum);
    out_.close();
    for (const std::string& sum : long_sums) out_.line("{0} = {0}_total;", sum);
    fold_over_team(reductions, outer);
  }

  void fold_over_team(const std::vector<loop::Id>& reductions, const Lanes& outer) {
    for (const loop::Id id : schedule_.team > 1 ? reductions : std::vector<loop::Id>()) {
      for (const Lane& lane : outer) {
        out_.line("{0} = fold_team<{1}, {2}, {3}>({0}, [](auto a, auto b) {{ return scalar::{4}(a, b); }});",
                  lane.values.at(id), threads_, schedule_.team, member_stride(), name_of(loop_.code[id].fn));
      }
    }
  }

  const loop::Loop loop_;
  const LoopSchedule& schedule_;
  size_t output_slot_;
  SourceWriter& out_;
  int64_t threads_;
};

}  // namespace

Kernel write_loop_kernel(const loop::Loop& loop, const LoopSchedule& schedule, const std::vector<Slot>& slots,
                         size_t output_slot) {
  SourceWriter out(slots);
  const Dim blocks = LoopFunctionWriter(out, loop, schedule, output_slot).write("run");
  out.write_entry("run(args, in_cache_order(args.status, blockIdx.x, gridDim.x))", threads_for(schedule));
  return std::move(out).finish("common.cuh", blocks);
}

std::vector<Kernel> write_loop_kernels(const Graph& body, const std::vector<Slot>& slots, size_t output_slot,
                                       const Target& target, const Bindings& profile) {
  const auto likeliest = [&](const loop::Loop& loop) {
    return loop_schedules(loop, slots, output_slot, target, profile).front();
  };
  std::vector<loop::Loop> loops = loop::lower(body);
  for (loop::Loop& loop : loops) loop = merge_axes(std::move(loop));
  if (loops.size() == 1) return {write_loop_kernel(loops.front(), likeliest(loops.front()), slots, output_slot)};

  // The parts of a concatenation each take a range of one kernel's blocks.
  std::vector<Kernel> kernels;
  for (size_t first = 0; first < loops.size(); first += max_loops_in_kernel) {
    SourceWriter out(slots);
    Shape starts = {0};
    for (const loop::Loop& loop : std::span(loops).subspan(first, std::min(max_loops_in_kernel, loops.size() - first)))
      starts.push_back(
          starts.back() +
          LoopFunctionWriter(out, loop, likeliest(loop), output_slot).write(format("part{}", starts.size())));
    out.open("__forceinline__ void run(const Args& args, unsigned block)");
    for (size_t i = 1; i < starts.size(); ++i)
      out.line("if (block < {}) return part{}(args, block - {});", out.integer(starts[i]), i,
               out.integer(starts[i - 1]));
    out.close();
    out.write_entry("run(args, blockIdx.x)", block_threads);
    kernels.push_back(std::move(out).finish("common.cuh", starts.back()));
  }
  return kernels;
}

}  // namespace ingot::cuda
