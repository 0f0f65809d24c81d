// Factorizations and solvers for batches of real matrices, which lie along the last two axes. Each is a loop whose
// turns update whole matrices under a mask, so that sizes stay fixed and a batch runs together.
#pragma once

#include "ops/expr.hpp"

namespace ingot {

Expr transposed(const Expr& x);
/// int32 [rows, 1] and [columns].
Expr row_numbers(const Expr& x);
Expr column_numbers(const Expr& x);
/// [..., 1, size]
Expr diagonal_of(const Expr& x);
/// Identity matrices of this size, with the batch and the type of `x`.
Expr identities_like(const Expr& x, const Dim& size);
/// `x`, which must be square, with the same expression for both sizes.
Expr as_square(const Expr& x);

/// L such that x = L L', from the lower triangle of `x`. It is NaN where `x` is not positive definite.
Expr cholesky(const Expr& x);

/// Solves a y = right, reading only one triangle of `a`. The batches broadcast.
Expr solve_triangular(const Expr& a, const Expr& right, bool lower);

struct Lu {
  Expr factors;  ///< L below the diagonal, whose own diagonal is 1, and U on and above it.
  Expr order;    ///< int32 [..., size, 1]: the row of the input that each row of L U is.
  Expr parity;   ///< [..., 1, 1]: the sign of that permutation.
};
/// With partial pivoting. A singular matrix leaves a 0 on the diagonal.
Lu lu(const Expr& x);
Expr solve(const Lu& a, const Expr& right);
/// One number for each matrix.
Expr determinant(const Expr& x);

struct Qr {
  Expr q;
  Expr r;
};
/// By Householder reflections, with LAPACK's signs.
Qr qr(const Expr& x, bool full_matrices);

}  // namespace ingot
