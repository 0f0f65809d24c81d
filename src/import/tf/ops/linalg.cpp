// Factorizations, solvers and determinants.
#include <cmath>

#include "import/tf/ops/operands.hpp"
#include "import/tf/ops/sparse_tensor.hpp"
#include "ops/linear_algebra.hpp"
#include "ops/spectral.hpp"

namespace ingot::tf {
namespace {

Expr coefficients(Builder& b, TfNode& n) {
  return n.flag("adjoint") ? transposed(matrices(b, n, 0)) : matrices(b, n, 0);
}

Expr as_vectors(const Expr& rows) { return {rows.builder(), rows.builder().squeeze(rows, {-2})}; }

Lu invertible_lu(const Expr& x) {
  Builder& b = x.builder();
  const Lu factored = lu(x);
  require_all(b, diagonal_of(factored.factors) != 0, "the matrix is invertible");
  return factored;
}

Values inverse(Builder& b, TfNode& n) {
  const Expr a = as_square(coefficients(b, n));
  return {solve(invertible_lu(a), identities_like(a, a.shape().back()))};
}

Values solve_system(Builder& b, TfNode& n) { return {solve(invertible_lu(coefficients(b, n)), matrices(b, n, 1))}; }

Values solve_triangle(Builder& b, TfNode& n) {
  return {solve_triangular(coefficients(b, n), matrices(b, n, 1), n.flag("lower", true) != n.flag("adjoint"))};
}

/// Through singular values, which gives what both of TensorFlow's methods aim at. Its slow one has no regularizer.
Values least_squares(Builder& b, TfNode& n) {
  const Expr a = matrices(b, n, 0);
  const auto [values, u, v] = svd(a.to(DType::f64), false);
  const bool is_fast = n.flag("fast", true);
  const double epsilon = std::ldexp(1, a.dtype() == DType::f64 ? -52 : -23);
  const Expr cutoff = values.reduced(Fn::max, {-1}) * size_expr(b, values.shape().back(), DType::f64) * epsilon;
  const Expr gains = is_fast ? values / (values * values + operand(b, n, 2, 0)) : where(values > cutoff, 1 / values, 0);
  return {matmul(v * gains, matmul(transposed(u), matrices(b, n, 1).to(DType::f64))).to(a.dtype())};
}

Expr per_matrix(const Expr& x) { return {x.builder(), x.builder().squeeze(x, {-2, -1})}; }

Values log_determinant(Builder& b, TfNode& n) {
  const Lu a = lu(matrices(b, n, 0));
  const Expr diagonal = diagonal_of(a.factors);
  return {per_matrix(sign(diagonal).reduced(Fn::mul, {-1}) * a.parity),
          per_matrix(log(abs(diagonal)).reduced(Fn::add, {-1}))};
}

Values lu_factors(Builder& b, TfNode& n) {
  const Lu a = invertible_lu(matrices(b, n, 0));
  return {a.factors, b.squeeze(a.order.to(n.dtype("output_idx_type", DType::i32)), {-1})};
}

Values qr_factors(Builder& b, TfNode& n) {
  const auto [q, r] = qr(matrices(b, n, 0), n.flag("full_matrices"));
  return {q, r};
}

/// What TensorFlow gives for the vectors that it was told not to compute.
Value nothing(const Expr& like) { return like.builder().constant(Tensor(like.dtype(), {0})); }

Values singular_values(Builder& b, TfNode& n) {
  const auto [values, u, v] = svd(matrices(b, n, 0), n.flag("full_matrices"));
  if (!n.flag("compute_uv", true)) return {as_vectors(values), nothing(u), nothing(v)};
  return {as_vectors(values), u, v};
}

Values eigenvalues(Builder& b, TfNode& n) {
  const auto [values, vectors] = symmetric_eigensystem(matrices(b, n, 0));
  return {as_vectors(values), n.flag("compute_v", true) ? Value(vectors) : nothing(vectors)};
}

Values cross(Builder& b, TfNode& n) {
  const auto rotated = [&](size_t i, int by) {
    const Expr x = operand(b, n, i);
    b.checks.equal(x.shape().empty() ? 1 : x.shape().back(), 3,
                   "vectors of {} elements have no cross product, only of {}");
    return x.at((counting(b, DType::i32, 3) + by) % 3, -1);
  };
  return {rotated(0, 1) * rotated(1, 2) - rotated(0, 2) * rotated(1, 1)};
}

constexpr TfOp rows[] = {
    {"Cholesky", [](Builder& b, TfNode& n) -> Values { return {cholesky(matrices(b, n, 0))}; }},
    {"Cross", cross},
    {"LogMatrixDeterminant", log_determinant, "sign log_abs_determinant"},
    {"Lu", lu_factors, "lu p"},
    {"MatrixDeterminant", [](Builder& b, TfNode& n) -> Values { return {determinant(matrices(b, n, 0))}; }},
    {"MatrixInverse", inverse},
    {"MatrixSolve", solve_system},
    {"MatrixSolveLs", least_squares},
    {"MatrixTriangularSolve", solve_triangle},
    {"Qr", qr_factors, "q r"},
    {"SelfAdjointEigV2", eigenvalues, "e v"},
    {"Svd", singular_values, "s u v"},
};

}  // namespace

std::span<const TfOp> linalg_ops() { return rows; }

}  // namespace ingot::tf
