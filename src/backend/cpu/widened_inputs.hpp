#pragma once

#include "backend/cpu/kernel.hpp"

namespace ingot::cpu {

/// For a launch that reads only the model's own types: first copies each narrowed input of the step to float32.
Launch with_widened_inputs(Launch launch, const Step& step, const StepFormat& format, const Bindings& bindings);

}  // namespace ingot::cpu
