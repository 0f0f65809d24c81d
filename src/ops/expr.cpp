#include "ops/expr.hpp"

#include <algorithm>

namespace ingot {

Expr Expr::apply(Fn fn, std::initializer_list<Expr> operands) {
  Builder& b = *std::ranges::find_if(operands, &Expr::b_)->b_;
  std::vector<Operand> plain;
  for (const Expr& x : operands) plain.push_back(x.operand_);
  return {b, b.apply(fn, plain)};
}

Expr size_expr(Builder& b, const Dim& size, DType dtype) { return {b, b.size_value(size, dtype)}; }

Expr counting(Builder& b, DType dtype, const Dim& count, size_t later_axes) {
  Shape shape(later_axes + 1, 1);
  shape.front() = count;
  return {b, b.iota(dtype, shape)};
}

Expr polynomial(const Expr& x, const std::vector<double>& coefficients) {
  Expr sum = coefficients.front();
  for (const double coefficient : std::span(coefficients).subspan(1)) sum = sum * x + coefficient;
  return sum;
}

Expr any_of(const Expr& flags) { return flags.reduced(Fn::max, first_integers(flags.shape().size())).reshaped({}); }

}  // namespace ingot
