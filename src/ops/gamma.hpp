// Random numbers from the gamma distribution, drawn as TensorFlow's stateless op draws them on a CPU.
#pragma once

#include "ops/philox.hpp"

namespace ingot {

/// `shape` ends with that of `alpha`. Draws are repeated until every element has one that fits, so this is a loop.
Expr random_gamma(const Philox& source, const Expr& alpha, const Shape& shape);

}  // namespace ingot
