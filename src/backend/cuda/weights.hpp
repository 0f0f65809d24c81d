#pragma once

#include "backend/cuda/program.hpp"

namespace ingot::cuda {

/// Fills in every variant's constants: packs those that need it, and puts each on the GPU once.
void place_constants(GpuProgram& program, const Progress& progress);

}  // namespace ingot::cuda
