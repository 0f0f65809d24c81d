#include "backend/cpu/loop_kernel.hpp"

#include "backend/cpu/threads.hpp"
#include "backend/cpu/tiles/tiling.hpp"
#include "loop/lower.hpp"
#include "ops/movement.hpp"

namespace ingot::cpu {

Launch plan_loops(const Step& step, std::span<const loop::Loop> loops, std::span<const DType> inputs,
                  const Bindings& bindings) {
  const DType output = step.body->outputs.front().dtype();
  std::vector<TileProgram> programs;
  size_t scratch = 0;
  for (const loop::Loop& loop : loops) {
    const loop::Loop sized = split_divided_axes(loop::specialized(loop, bindings));
    programs.push_back(translate(sized, inputs, output, omp_get_max_threads()));
    scratch = std::max(scratch, scratch_bytes(programs.back()));
  }
  return {"loop", scratch, [programs = std::move(programs), source = step.source](const Operands& operands) {
            for (const TileProgram& program : programs) {
              if (!run(program, operands)) throw index_out_of_range(source);
            }
          }};
}

std::vector<DType> input_dtypes(const Step& step) {
  std::vector<DType> dtypes;
  for (const Value& parameter : step.body->parameters()) dtypes.push_back(parameter.dtype());
  return dtypes;
}

Kernel loop_kernel(const Step& step) {
  return [step, loops = loop::lower(*step.body)](const Bindings& bindings) {
    return plan_loops(step, loops, input_dtypes(step), bindings);
  };
}

}  // namespace ingot::cpu
