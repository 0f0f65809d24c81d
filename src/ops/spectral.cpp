// One-sided Jacobi rotations, in float64.
#include "ops/spectral.hpp"

#include "ops/control_flow.hpp"
#include "ops/linear_algebra.hpp"
#include "ops/ordering.hpp"

namespace ingot {
namespace {

/// The cosine below which two columns count as orthogonal. It is well above the rounding error of their product.
constexpr double tolerance = 1e-13;

Expr column_products(const Expr& x, const Expr& y) { return (x * y).reduced(Fn::add, {-2}); }

/// The orthogonal V for which x V has orthogonal columns.
Expr orthogonalizer(const Expr& x) {
  Builder& b = x.builder();
  const Expr column = column_numbers(x);
  const Expr size = size_expr(b, x.shape().back(), DType::i32);
  const Expr noise = column_products(x, x).reduced(Fn::add, {-1}) * (tolerance * tolerance);
  const Value zero = b.scalar(0, DType::i32);
  // Each round rotates disjoint pairs, and any `size` rounds in a row meet every pair.
  const auto is_unsettled = [&](const Values& state) { return b.less(state[3], size); };
  const auto rotate_pairs = [&](const Values& state) -> Values {
    const Expr a(b, state[0]);
    const Expr round(b, state[2]);
    const Expr partner = (round - column) % size;
    const Expr own = column_products(a, a);
    const Expr other = own.at(partner, -1);
    const Expr shared = column_products(a, a.at(partner, -1));
    const Expr rotates = partner != column && abs(shared) > sqrt(own * other) * tolerance && min(own, other) > noise;
    const Expr cotangent = (other - own) / (shared * 2);
    const Expr direction = where(cotangent == 0, sign(partner - column).to(DType::f64), sign(cotangent));
    const Expr tangent = where(rotates, direction / (abs(cotangent) + sqrt(cotangent * cotangent + 1)), 0);
    const auto rotated = [&](const Expr& m) { return (m - tangent * m.at(partner, -1)) / sqrt(tangent * tangent + 1); };
    return {rotated(a), rotated({b, state[1]}), round + 1, where(any_of(rotates), 0, Expr(b, state[3]) + 1)};
  };
  return {b, while_loop(b, {x, identities_like(x, x.shape().back()), zero, zero}, is_unsettled, rotate_pairs)[1]};
}

Expr sorted_columns(const Expr& x, const Expr& keys, bool descending) {
  const Expr order(x.builder(), argsort(x.builder(), keys, descending));
  return matmul(x, (transposed(column_numbers(x).reshaped({1, x.shape().back()})) == order).to(x.dtype()));
}

Expr first_columns(const Expr& x, const Dim& count) { return {x.builder(), x.builder().narrow(x, -1, 0, count)}; }

}  // namespace

Svd svd(const Expr& x, bool full_matrices) {
  const Dim rows = transposed(x).shape().back();
  // Rotating the fewer vectors is faster.
  if (provably_non_negative(x.shape().back() - rows - 1)) {
    const Svd flipped = svd(transposed(x), full_matrices);
    return {flipped.values, flipped.v, flipped.u};
  }
  const Dim count = min(rows, x.shape().back());
  const Expr a = x.to(DType::f64);
  const Expr unsorted = orthogonalizer(a);
  const Expr images = matmul(a, unsorted);
  const Expr v = sorted_columns(unsorted, column_products(images, images), true);
  const Expr scaled_u = matmul(a, first_columns(v, count));
  // QR also gives the columns that small or missing singular values leave open.
  const Expr q = qr(scaled_u, full_matrices).q;
  const Expr is_flipped = (matmul(transposed(q), scaled_u) < 0);
  const Expr on_diagonal = row_numbers(is_flipped) == column_numbers(is_flipped);
  const Expr u = where(transposed((is_flipped && on_diagonal).reduced(Fn::max, {-1})), -q, q);
  return {sqrt(column_products(scaled_u, scaled_u)).to(x.dtype()), u.to(x.dtype()),
          (full_matrices ? v : first_columns(v, count)).to(x.dtype())};
}

Eigensystem symmetric_eigensystem(const Expr& x) {
  const Expr lower = as_square(x).to(DType::f64);
  const Expr a = where(row_numbers(lower) < column_numbers(lower), transposed(lower), lower);
  // Once shifted to be positive definite, the matrix has its eigenvectors for singular vectors.
  const Expr shift = sqrt((a * a).reduced(Fn::add, {-2, -1})) * 2;
  const Expr unsorted = orthogonalizer(a + shift * identities_like(a, a.shape().back()));
  const Expr values = column_products(unsorted, matmul(a, unsorted));
  return {sorted_columns(values, values, false).to(x.dtype()), sorted_columns(unsorted, values, false).to(x.dtype())};
}

}  // namespace ingot
