// Operators over a Builder, for formulas too long to read as nested calls.
#pragma once

#include "ops/builder.hpp"

namespace ingot {

/// A value that knows its Builder, or a number that takes the type of the value beside it.
class Expr {
 public:
  Expr(Builder& b, Value value) : b_(&b), operand_(value) {}
  // NOLINTBEGIN(google-explicit-constructor): formulas mix numbers and values, and go back into the Builder
  Expr(double number) : operand_(number) {}
  operator Value() const { return operand_.value; }
  operator Operand() const { return operand_; }
  // NOLINTEND(google-explicit-constructor)

  Builder& builder() const { return *b_; }
  DType dtype() const { return operand_.value.dtype(); }
  const Shape& shape() const { return operand_.value.shape(); }

  Expr to(DType dtype) const { return {*b_, b_->cast(*this, dtype)}; }
  Expr reshaped(Shape shape) const { return {*b_, b_->reshape(*this, std::move(shape))}; }
  Expr at(Value indices, int64_t axis) const { return {*b_, b_->gather(*this, indices, axis)}; }
  /// These two keep the axes that they work on, with size 1.
  Expr part(int64_t axis, const Dim& place) const { return {*b_, b_->narrow(*this, axis, place, 1)}; }
  Expr reduced(Fn fn, const Ints& axes) const { return {*b_, b_->reduce(fn, *this, axes, true)}; }

#define INGOT_UNARY(name, fn) \
  friend Expr name(const Expr& x) { return apply(Fn::fn, {x}); }
#define INGOT_BINARY(name, fn) \
  friend Expr name(const Expr& x, const Expr& y) { return apply(Fn::fn, {x, y}); }
  INGOT_UNARY(operator-, neg)
  INGOT_UNARY(operator!, logical_not)
  INGOT_UNARY(abs, abs)
  INGOT_UNARY(sign, sign)
  INGOT_UNARY(floor, floor)
  INGOT_UNARY(ceil, ceil)
  INGOT_UNARY(rint, round)
  INGOT_UNARY(sqrt, sqrt)
  INGOT_UNARY(exp, exp)
  INGOT_UNARY(log, log)
  INGOT_UNARY(log1p, log1p)
  INGOT_UNARY(sin, sin)
  INGOT_UNARY(cos, cos)
  INGOT_UNARY(tan, tan)
  INGOT_UNARY(erf, erf)
  INGOT_UNARY(erfc, erfc)
  INGOT_UNARY(lgamma, lgamma)
  INGOT_BINARY(operator+, add)
  INGOT_BINARY(operator-, sub)
  INGOT_BINARY(operator*, mul)
  INGOT_BINARY(operator/, div)
  INGOT_BINARY(operator%, floor_mod)
  INGOT_BINARY(operator&, bit_and)
  INGOT_BINARY(operator|, bit_or)
  INGOT_BINARY(operator^, bit_xor)
  INGOT_BINARY(operator<<, shift_left)
  INGOT_BINARY(operator>>, shift_right)
  INGOT_BINARY(operator&&, min)
  INGOT_BINARY(operator||, max)
  INGOT_BINARY(operator==, equal)
  INGOT_BINARY(operator<, less)
  INGOT_BINARY(operator<=, less_equal)
  INGOT_BINARY(min, min)
  INGOT_BINARY(max, max)
  INGOT_BINARY(pow, pow)
  INGOT_BINARY(atan2, atan2)
#undef INGOT_UNARY
#undef INGOT_BINARY
  friend Expr operator!=(const Expr& x, const Expr& y) { return !(x == y); }
  friend Expr operator>(const Expr& x, const Expr& y) { return y < x; }
  friend Expr operator>=(const Expr& x, const Expr& y) { return y <= x; }
  friend Expr clamp(const Expr& x, const Expr& low, const Expr& high) { return min(max(x, low), high); }
  friend Expr trunc(const Expr& x) { return where(x < 0, ceil(x), floor(x)); }
  friend Expr matmul(const Expr& x, const Expr& y) { return {*x.b_, x.b_->matmul(x, y)}; }
  /// At most one of `x` and `y` may be a number.
  friend Expr where(const Expr& condition, const Expr& x, const Expr& y) {
    return apply(Fn::select, {condition, x, y});
  }

 private:
  static Expr apply(Fn fn, std::initializer_list<Expr> operands);

  Builder* b_ = nullptr;
  Operand operand_;
};

Expr size_expr(Builder& b, const Dim& size, DType dtype);
/// 0, 1, ..., count - 1, followed by `later_axes` axes of size 1 so that it broadcasts along one axis of a tensor.
Expr counting(Builder& b, DType dtype, const Dim& count, size_t later_axes = 0);
/// The coefficients go from the highest power down. There are at least two.
Expr polynomial(const Expr& x, const std::vector<double>& coefficients);
/// One boolean: whether any element is true.
Expr any_of(const Expr& flags);

}  // namespace ingot
