#pragma once

#include "backend/cpu/kernel.hpp"
#include "loop/loop.hpp"

namespace ingot::cpu {

/// Runs `loops` one after another on the tile interpreter. They read buffers of the types `inputs`, and write the
/// step's output.
Launch plan_loops(const Step& step, std::span<const loop::Loop> loops, std::span<const DType> inputs,
                  const Bindings& bindings);

std::vector<DType> input_dtypes(const Step& step);

/// Runs any step as loops.
Kernel loop_kernel(const Step& step);

}  // namespace ingot::cpu
