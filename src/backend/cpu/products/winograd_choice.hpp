#pragma once

#include "backend/common/schedule.hpp"

namespace ingot::cpu {

/// For each step, whether it is a convolution that Winograd's method speeds up at the `usual` sizes, and that may use
/// it. A transformed filter is four times as large, so together they add at most a quarter to the weights, or 64 MiB.
std::vector<bool> choose_winograd_steps(const Schedule& schedule, const Bindings& usual);

}  // namespace ingot::cpu
