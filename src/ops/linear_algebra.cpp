#include "ops/linear_algebra.hpp"

#include <cmath>

#include "ops/control_flow.hpp"

namespace ingot {
namespace {

using Exprs = std::vector<Expr>;

const Dim& rows_of(const Expr& x) { return x.shape()[normalized_axis(-2, x.shape().size())]; }

Shape with_matrix(const Expr& x, const Dim& rows, const Dim& columns) {
  Shape shape = x.shape();
  shape[normalized_axis(-2, shape.size())] = rows;
  shape.back() = columns;
  return shape;
}

/// Runs `step` for j = 0 to count - 1, where j is int32 [1]. The state keeps its shapes.
Exprs for_each_place(const Dim& count, const Exprs& initial,
                     const std::function<Exprs(const Expr& j, const Exprs& state)>& step) {
  Builder& b = initial.front().builder();
  const auto own_part = [&](const Values& values) {
    Exprs state;
    for (size_t i = 0; i < initial.size(); ++i) state.emplace_back(b, values[i]);
    return state;
  };
  Values start(initial.begin(), initial.end());
  start.push_back(b.scalar(0, DType::i32));
  return own_part(while_loop(
      b, start, [&](const Values& values) { return b.less(values.back(), b.size_value(count, DType::i32)); },
      [&](const Values& values) {
        const Exprs state = step(Expr(b, values.back()).reshaped({1}), own_part(values));
        Values next(state.begin(), state.end());
        next.push_back(b.add(values.back(), 1));
        return next;
      }));
}

/// [..., 1, columns]: for each matrix, the row of that number.
Expr row_at(const Expr& x, const Expr& number) { return where(row_numbers(x) == number, x, 0).reduced(Fn::add, {-2}); }

}  // namespace

Expr transposed(const Expr& x) { return {x.builder(), x.builder().move_axis(x, -1, -2)}; }
Expr row_numbers(const Expr& x) { return counting(x.builder(), DType::i32, rows_of(x), 1); }
Expr column_numbers(const Expr& x) { return counting(x.builder(), DType::i32, x.shape().back()); }
Expr diagonal_of(const Expr& x) { return row_at(x, column_numbers(x)); }

Expr identities_like(const Expr& x, const Dim& size) {
  Builder& b = x.builder();
  const Expr ones = counting(b, DType::i32, size, 1) == counting(b, DType::i32, size);
  return {b, b.broadcast_to(ones.to(x.dtype()), with_matrix(x, size, size))};
}

Expr as_square(const Expr& x) {
  const Dim& rows = rows_of(x);
  x.builder().checks.equal(rows, x.shape().back(), "a matrix of {} rows and {} columns is not square");
  const Dim& size = rows.is_constant() ? rows : x.shape().back();
  return x.reshaped(with_matrix(x, size, size));
}

Expr cholesky(const Expr& x) {
  const Expr square = as_square(x);
  const Expr row = row_numbers(square);
  const Expr column = column_numbers(square);
  const Expr factor = for_each_place(rows_of(square), {square}, [&](const Expr& j, const Exprs& state) -> Exprs {
                        const Expr& a = state[0];
                        const Expr own = a.at(j, -1);
                        const Expr scaled = own / sqrt(own.at(j, -2));
                        return {where(column < j, a, where(column == j, scaled, a - scaled * transposed(scaled)))};
                      }).front();
  const Expr is_definite = (diagonal_of(factor) > 0).reduced(Fn::min, {-1});
  return where(column <= row, where(is_definite, factor, NAN), 0);
}

Expr solve_triangular(const Expr& a, const Expr& right, bool lower) {
  Builder& b = a.builder();
  const Expr square = as_square(a);
  const Dim size = rows_of(square);
  b.checks.equal(size, rows_of(right), "the matrix has {} rows but the right-hand side has {}");
  const Expr row = row_numbers(square);
  const Expr fitted = right.reshaped(with_matrix(right, size, right.shape().back()));
  const Expr start(b, b.broadcast_to(fitted, (fitted + diagonal_of(square).reduced(Fn::add, {-1})).shape()));
  return for_each_place(
             size, {start},
             [&](const Expr& turn, const Exprs& state) -> Exprs {
               const Expr j = lower ? turn : size_expr(b, size - 1, DType::i32) - turn;
               const Expr& y = state[0];
               const Expr own = square.at(j, -1);
               const Expr solved = y.at(j, -2) / own.at(j, -2);
               return {
                   where(row == j, solved, where(lower ? row > j : row < j, y - own * solved, y)).reshaped(y.shape())};
             })
      .front();
}

Lu lu(const Expr& x) {
  Builder& b = x.builder();
  const Expr square = as_square(x);
  const Dim size = rows_of(square);
  const Expr row = row_numbers(square);
  const Expr column = column_numbers(square);
  const Expr order(b, b.broadcast_to(row, with_matrix(x, size, 1)));
  const Exprs result =
      for_each_place(size, {square, order, identities_like(x, 1)}, [&](const Expr& j, const Exprs& state) -> Exprs {
        const Expr weight = where(row < j, -1, abs(state[0].at(j, -1)));
        const Expr is_best = row >= j && !(weight < weight.reduced(Fn::max, {-2}));
        const Expr best = where(is_best, row, max_extent).reduced(Fn::min, {-2});
        const auto swapped = [&](const Expr& m) {
          return where(row == j, row_at(m, best), where(row == best, m.at(j, -2), m));
        };
        const Expr a = swapped(state[0]);
        const Expr top = a.at(j, -2);
        const Expr pivot = top.at(j, -1);
        const Expr multiple = where(pivot == 0, 0, a.at(j, -1) / pivot);
        return {where(row > j && column >= j, where(column == j, multiple, a - multiple * top), a), swapped(state[1]),
                where(best == j, state[2], -state[2])};
      });
  return {result[0], result[1], result[2]};
}

Expr determinant(const Expr& x) {
  const Lu a = lu(x);
  const Expr product = diagonal_of(a.factors).to(DType::f64).reduced(Fn::mul, {-1});
  return {x.builder(), x.builder().squeeze(product.to(a.parity.dtype()) * a.parity, {-2, -1})};
}

Expr solve(const Lu& a, const Expr& right) {
  const Expr column = column_numbers(a.factors);
  const Expr reordered = matmul((a.order == column).to(right.dtype()), right);
  const Expr unit_lower = where(row_numbers(a.factors) == column, 1, a.factors);
  return solve_triangular(a.factors, solve_triangular(unit_lower, reordered, true), false);
}

Qr qr(const Expr& x, bool full_matrices) {
  Builder& b = x.builder();
  const Expr row = row_numbers(x);
  const Dim rank = min(rows_of(x), x.shape().back());
  // The same reflections turn x into R, and the identity into Q'.
  const Exprs result =
      for_each_place(rank, {x, identities_like(x, rows_of(x))}, [&](const Expr& j, const Exprs& state) -> Exprs {
        const Expr own = state[0].at(j, -1);
        const Expr head = own.at(j, -2);
        const Expr tail = where(row > j, own, 0);
        const Expr tail_energy = (tail * tail).reduced(Fn::add, {-2});
        const Expr norm = sqrt(head * head + tail_energy);
        const Expr target = where(head < 0, norm, -norm);
        const Expr normal = where(row == j, 1, tail / (head - target));
        const auto reflected = [&](const Expr& m) {
          const Expr along = (normal * m).reduced(Fn::add, {-2}) * ((target - head) / target);
          return where(tail_energy == 0, m, m - normal * along);
        };
        return {reflected(state[0]), reflected(state[1])};
      });
  const auto kept = [&](const Expr& m) { return full_matrices ? m : Expr(b, b.narrow(m, -2, 0, rank)); };
  return {transposed(kept(result[1])), kept(where(row <= column_numbers(x), result[0], 0))};
}

}  // namespace ingot
