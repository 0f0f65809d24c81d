// Which float32 tensors of a schedule are stored in 16 bits, and how each step multiplies. Both backends follow it, so
// that they round in the same places.
#pragma once

#include "backend/common/program.hpp"
#include "backend/common/schedule.hpp"

namespace ingot {

constexpr float largest_half = 65504;
/// Numbers that are all smaller than this would lose digits in float16's subnormal range.
constexpr float smallest_precise_half = 1.0F / 4096;

struct Narrowing {
  /// For each buffer: it is now stored as float16 or bfloat16, in place of the model's float32.
  std::vector<bool> narrowed;
  /// For each step: what the float32 factors of its product are rounded to. One of fp32, tf32, fp16 and bf16; tf32 only
  /// permits rounding. Sums and all other arithmetic are float32, and a product that `widens` needs no rounding.
  std::vector<Precision> math;
};

/// Changes the types of the buffers that it narrows. What an int8 or fp8 graph has left in floats is treated as in
/// fp16; a backend that keeps it in float32 has no need to ask.
///
/// A step with a node from one of `options.wide_layers` reads, multiplies and writes in float32.
Narrowing narrow_buffers(Schedule& schedule, const CompileOptions& options);

}  // namespace ingot
