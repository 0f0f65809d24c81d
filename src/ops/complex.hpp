// Complex tensors, as two real ones.
#pragma once

#include "ops/expr.hpp"

namespace ingot {

struct Complex {
  Expr real;
  Expr imag;

  /// Applies a function that is linear over the reals, such as any movement.
  Complex each(const std::function<Value(Value)>& linear) const {
    return {{real.builder(), linear(real)}, {real.builder(), linear(imag)}};
  }
};

inline Complex as_complex(const Expr& real) {
  Builder& b = real.builder();
  return {real, {b, b.broadcast_to(b.scalar(0, real.dtype()), real.shape())}};
}

inline Complex conjugate(const Complex& z) { return {z.real, -z.imag}; }
inline Complex polar(const Expr& radius, const Expr& angle) { return {radius * cos(angle), radius * sin(angle)}; }
inline Expr squared_magnitude(const Complex& z) { return z.real * z.real + z.imag * z.imag; }

inline Complex operator*(const Complex& x, const Complex& y) {
  return {x.real * y.real - x.imag * y.imag, x.real * y.imag + x.imag * y.real};
}

inline Complex matmul(const Complex& x, const Complex& y) {
  return {matmul(x.real, y.real) - matmul(x.imag, y.imag), matmul(x.real, y.imag) + matmul(x.imag, y.real)};
}

}  // namespace ingot
