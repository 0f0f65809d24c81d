#pragma once

#include "loop/loop.hpp"

namespace ingot::loop {

/// The loop for a store that rounds floats to `stored`, to nearest, and saturates those that become integer bytes.
/// Rounding that the store would repeat is dropped, and functions whose last digits it would lose become `approximate`.
Loop rounded_for(DType stored, Loop loop);

/// Whether instruction `id` might give a finite number beyond float16's range. A clamped one, for example, cannot.
bool may_overflow_half(const Loop& loop, Id id);

}  // namespace ingot::loop
