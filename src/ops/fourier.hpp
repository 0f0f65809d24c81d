// Discrete Fourier transforms of the last axis, as matrix products. Each first cuts its input or pads it with zeros.
#pragma once

#include "ops/complex.hpp"

namespace ingot {

Complex dft(const Complex& x, const Dim& length);
Complex inverse_dft(const Complex& x, const Dim& length);

/// The bins from 0 to length / 2.
Complex real_dft(const Expr& x, const Dim& length);
Expr inverse_real_dft(const Complex& bins, const Dim& length);

}  // namespace ingot
