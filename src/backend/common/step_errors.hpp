#pragma once

#include "base/error.hpp"

namespace ingot {

/// A finite value of the step from `source` would have become infinite in float16.
inline Error half_overflow(const std::string& source) {
  return Error({.where = source,
                .cause = "a value here is larger than float16 can hold (65504)",
                .fix = "check the scale of the inputs, or build with precision tf32 or fp32"});
}

}  // namespace ingot
