#pragma once

#include "backend/cpu/kernel.hpp"

namespace ingot::cpu {

/// For each step, whether it is a convolution that Winograd's method speeds up at the `usual` sizes, and that may use
/// it. The planes that are kept add at most a sixteenth to the weights, or 12 MiB.
std::vector<WinogradUse> choose_winograd_steps(const Schedule& schedule, const Bindings& usual);

}  // namespace ingot::cpu
