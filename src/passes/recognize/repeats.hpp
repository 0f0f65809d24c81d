#pragma once

#include "ops/builder.hpp"

namespace ingot {

/// A value that broadcasts to `x`, with size 1 on the axes along which `x` provably repeats. It is `x` if there is
/// nothing to gain. Exporters expand a mask of keys to every query and head; kernels would rather read it once.
Value without_broadcasts(Builder& b, Value x);

/// `x` with each run of equal slices along `axis` cut to one, if a broadcast made them. Otherwise null.
Value without_runs(Builder& b, Value x, int64_t axis);

}  // namespace ingot
