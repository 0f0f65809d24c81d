#include "backend/cpu/loop_kernel.hpp"

#include "backend/cpu/tiles/tiling.hpp"
#include "ops/movement.hpp"

namespace ingot::cpu {
namespace {

Launch plan_tiles(const loop::Loop& loop, const StepFormat& format, const std::string& source,
                  const TileFormulas& formulas, const Bindings& bindings) {
  TileProgram program = translate(split_divided_axes(loop::specialized(loop, bindings)), format, formulas);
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

CompiledLoop::CompiledLoop(loop::Loop loop, StepFormat format, std::string source)
    : loop_(std::move(loop)),
      format_(std::move(format)),
      source_(std::move(source)),
      lookups_(loop_, format_, source_) {
  const loop::Loop merged = loop::merge_axes(loop_);
  row_loop_ = row_loop(merged, format_);
  row_passes_ = row_passes(merged, format_);
  if (!row_loop_ && !row_passes_) formulas_ = tile_formulas(merged);
}

Launch CompiledLoop::plan(const Bindings& bindings) const {
  std::optional<Launch> launch;
  if (row_loop_) launch = plan_row_loop(*row_loop_, source_, bindings);
  if (row_passes_) launch = plan_row_passes(*row_passes_, source_, bindings);
  return lookups_.around(launch ? std::move(*launch) : plan_tiles(loop_, format_, source_, formulas_, bindings),
                         bindings);
}

Kernel loop_kernel(const Step& step, const StepFormat& format) {
  std::vector<CompiledLoop> loops;
  for (loop::Loop& loop : loop::lower(*step.body)) loops.emplace_back(std::move(loop), format, step.source);
  return [loops = std::make_shared<const std::vector<CompiledLoop>>(std::move(loops))](const Bindings& bindings) {
    std::vector<Launch> launches;
    for (const CompiledLoop& loop : *loops) launches.push_back(loop.plan(bindings));
    return in_turn(std::move(launches));
  };
}

Launch plan_interpreted(const Step& step, const StepFormat& format, const Bindings& bindings) {
  std::vector<Launch> launches;
  for (const loop::Loop& loop : loop::lower(*step.body))
    launches.push_back(plan_tiles(loop, format, step.source, {}, bindings));
  return in_turn(std::move(launches));
}

}  // namespace ingot::cpu
