// Singular values and eigenvalues of batches of real matrices. The sign of each vector is arbitrary.
#pragma once

#include "ops/expr.hpp"

namespace ingot {

/// x = (u * values) v'
struct Svd {
  Expr values;  ///< [..., 1, count], greatest first.
  Expr u;
  Expr v;
};
Svd svd(const Expr& x, bool full_matrices);

struct Eigensystem {
  Expr values;  ///< [..., 1, size], least first.
  Expr vectors;
};
/// Of the symmetric matrix that has the lower triangle of `x`.
Eigensystem symmetric_eigensystem(const Expr& x);

}  // namespace ingot
