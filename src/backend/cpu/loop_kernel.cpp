#include "backend/cpu/loop_kernel.hpp"

#include "backend/cpu/tiles/tiling.hpp"
#include "ops/movement.hpp"

namespace ingot::cpu {
namespace {

Launch plan_tiles(const loop::Loop& loop, const StepFormat& format, const std::string& source,
                  const Bindings& bindings) {
  TileProgram program = translate(split_divided_axes(loop::specialized(loop, bindings)), format);
  const size_t scratch = scratch_bytes(program);
  return {"loop", scratch, [program = std::move(program), source](const Operands& operands) {
            const Fault fault = run(program, operands);
            if (fault == Fault::bad_index) throw index_out_of_range(source);
            if (fault == Fault::overflow) throw half_overflow(source);
          }};
}

Launch in_turn(std::vector<Launch> launches) {
  if (launches.size() == 1) return std::move(launches.front());
  const size_t scratch = std::ranges::max_element(launches, {}, &Launch::scratch_bytes)->scratch_bytes;
  return {"loop", scratch, [launches = std::move(launches)](const Operands& operands) {
            for (const Launch& launch : launches) launch.run(operands);
          }};
}

}  // namespace

Loops::Loops(std::vector<loop::Loop> loops, StepFormat format, std::string source)
    : loops_(std::move(loops)), format_(std::move(format)), source_(std::move(source)) {
  for (const loop::Loop& loop : loops_) {
    const loop::Loop merged = loop::merge_axes(loop);
    row_loops_.push_back(row_loop(merged, format_));
    row_passes_.push_back(row_passes(merged, format_));
  }
}

Launch Loops::plan_one(size_t index, const Bindings& bindings) const {
  std::optional<Launch> launch;
  if (row_loops_[index]) launch = plan_row_loop(*row_loops_[index], source_, bindings);
  if (row_passes_[index]) launch = plan_row_passes(*row_passes_[index], source_, bindings);
  return launch ? std::move(*launch) : plan_tiles(loops_[index], format_, source_, bindings);
}

Launch Loops::plan(const Bindings& bindings) const {
  std::vector<Launch> launches;
  for (size_t i = 0; i < loops_.size(); ++i) launches.push_back(plan_one(i, bindings));
  return in_turn(std::move(launches));
}

Kernel loop_kernel(const Step& step, const StepFormat& format) {
  const auto loops = std::make_shared<const Loops>(loop::lower(*step.body), format, step.source);
  return [loops](const Bindings& bindings) { return loops->plan(bindings); };
}

Launch plan_interpreted(const Step& step, const StepFormat& format, const Bindings& bindings) {
  std::vector<Launch> launches;
  for (const loop::Loop& loop : loop::lower(*step.body))
    launches.push_back(plan_tiles(loop, format, step.source, bindings));
  return in_turn(std::move(launches));
}

}  // namespace ingot::cpu
