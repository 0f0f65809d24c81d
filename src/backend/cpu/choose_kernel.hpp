// From a graph to steps, and from each step to the kernel that runs it.
#pragma once

#include "backend/common/program.hpp"
#include "backend/cpu/kernel.hpp"

namespace ingot::cpu {

Schedule schedule_for_cpu(const Graph& graph);

/// One for each step. Narrows the buffers that the precision allows to be.
std::vector<StepFormat> choose_formats(Schedule& schedule, const CompileOptions& options);

struct Choice {
  Kernel kernel;
  std::string family;
  std::optional<size_t> packed_input = {};  ///< See PackingKernel.
};

Choice choose_kernel(const Step& step, const StepFormat& format, std::span<const Buffer> buffers);

}  // namespace ingot::cpu
