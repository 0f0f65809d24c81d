#pragma once

#include "backend/cpu/kernel.hpp"

namespace ingot::cpu {

/// Null unless the step is a scatter, scan, sort, search or suppression.
Kernel ordering_kernel(const Step& step);

}  // namespace ingot::cpu
