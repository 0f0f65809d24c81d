// Elementwise arithmetic, comparisons and casts.
#include <limits>

#include "import/tf/ops/strings.hpp"
#include "import/tf/table.hpp"

namespace ingot::tf {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();

template <Fn fn>
Values unary(Builder& b, TfNode& n) {
  return {b.apply(fn, {n.input(0)})};
}

template <Fn fn>
Values binary(Builder& b, TfNode& n) {
  return {b.apply(fn, {n.input(0), n.input(1)})};
}

template <Fn fn>
Values swapped(Builder& b, TfNode& n) {
  return {b.apply(fn, {n.input(1), n.input(0)})};
}

template <Value (*formula)(Builder&, Value)>
Values unary_formula(Builder& b, TfNode& n) {
  return {formula(b, n.input(0))};
}

template <Value (*formula)(Builder&, Value, Value)>
Values binary_formula(Builder& b, TfNode& n) {
  return {formula(b, n.input(0), n.input(1))};
}

Value square(Builder& b, Value x) { return b.mul(x, x); }
Value reciprocal(Builder& b, Value x) { return b.div(1, x); }
Value round_to_even(Builder& b, Value x) { return is_float(x.dtype()) ? b.apply(Fn::round, {x}) : x; }
Value is_nan(Builder& b, Value x) { return b.not_equal(x, x); }
Value is_infinite(Builder& b, Value x) { return b.equal(b.apply(Fn::abs, {x}), infinity); }
Value is_finite(Builder& b, Value x) { return b.less(b.apply(Fn::abs, {x}), infinity); }

Value squared_difference(Builder& b, Value x, Value y) { return square(b, b.sub(x, y)); }
Value div_no_nan(Builder& b, Value x, Value y) { return b.select(b.equal(y, 0), 0, b.div(x, y)); }
Value mul_no_nan(Builder& b, Value x, Value y) { return b.select(b.equal(y, 0), 0, b.mul(x, y)); }

Value truncated_quotient(Builder& b, Value x, Value y) {
  const Value q = b.div(x, y);
  return is_float(q.dtype()) ? b.select(b.less(q, 0), b.apply(Fn::ceil, {q}), b.apply(Fn::floor, {q})) : q;
}

template <bool wanted>
Values equality(Builder& b, TfNode& n) {
  // Shapes that do not broadcast are always an error, never a scalar answer.
  n.waive({"incompatible_shape_error"});
  const Value x = n.input(0);
  const Value same = x.dtype() == DType::string ? equal_strings(b, x, n.input(1)) : b.equal(x, n.input(1));
  return {wanted ? same : b.apply(Fn::logical_not, {same})};
}

Values add_or_join(Builder& b, TfNode& n) {
  return {n.input(0).dtype() == DType::string ? join_strings(b, n.inputs(), "") : b.add(n.input(0), n.input(1))};
}

Values sum_of_inputs(Builder& b, TfNode& n) {
  n.waive({"shape"});
  Value sum = n.input(0);
  for (size_t i = 1; i < n.data().size(); ++i) sum = b.add(sum, n.input(i));
  return {sum};
}

Values cast(Builder& b, TfNode& n) {
  if (n.flag("Truncate")) refuse("casts that truncate the mantissa");
  return {b.cast(n.input(0), n.dtype("DstT"))};
}

/// A vector of conditions picks whole rows.
Values select_rows(Builder& b, TfNode& n) {
  Shape shape = n.input(0).shape();
  shape.resize(std::max(shape.size(), n.input(1).rank()), 1);
  return {b.select(b.reshape(n.input(0), shape), n.input(1), n.input(2))};
}

constexpr TfOp rows[] = {
    {"Abs", unary<Fn::abs>},
    {"AccumulateNV2", sum_of_inputs},
    {"Acos", unary<Fn::acos>},
    {"Acosh", unary<Fn::acosh>},
    {"Add", add_or_join},
    {"AddN", sum_of_inputs},
    {"AddV2", add_or_join},
    {"Asin", unary<Fn::asin>},
    {"Asinh", unary<Fn::asinh>},
    {"Atan", unary<Fn::atan>},
    {"Atan2", binary<Fn::atan2>},
    {"Atanh", unary<Fn::atanh>},
    {"BitwiseAnd", binary<Fn::bit_and>},
    {"BitwiseOr", binary<Fn::bit_or>},
    {"BitwiseXor", binary<Fn::bit_xor>},
    {"Cast", cast},
    {"Ceil", unary<Fn::ceil>},
    {"ClipByValue", [](Builder& b, TfNode& n) -> Values { return {b.max(b.min(n.input(0), n.input(2)), n.input(1))}; }},
    {"Cos", unary<Fn::cos>},
    {"Cosh", unary<Fn::cosh>},
    {"Div", binary<Fn::div>},
    {"DivNoNan", binary_formula<div_no_nan>},
    {"Equal", equality<true>},
    {"Erf", unary<Fn::erf>},
    {"Erfc", unary<Fn::erfc>},
    {"Exp", unary<Fn::exp>},
    {"Expm1", unary<Fn::expm1>},
    {"Floor", unary<Fn::floor>},
    {"FloorDiv", binary<Fn::floor_div>},
    {"FloorMod", binary<Fn::floor_mod>},
    {"Greater", swapped<Fn::less>},
    {"GreaterEqual", swapped<Fn::less_equal>},
    {"Inv", unary_formula<reciprocal>},
    {"IsFinite", unary_formula<is_finite>},
    {"IsInf", unary_formula<is_infinite>},
    {"IsNan", unary_formula<is_nan>},
    {"LeftShift", binary<Fn::shift_left>},
    {"Less", binary<Fn::less>},
    {"LessEqual", binary<Fn::less_equal>},
    {"Lgamma", unary<Fn::lgamma>},
    {"Log", unary<Fn::log>},
    {"Log1p", unary<Fn::log1p>},
    {"LogicalAnd", binary<Fn::min>},
    {"LogicalNot", unary<Fn::logical_not>},
    {"LogicalOr", binary<Fn::max>},
    {"Maximum", binary<Fn::max>},
    {"Minimum", binary<Fn::min>},
    {"Mod", binary<Fn::rem>},
    {"Mul", binary<Fn::mul>},
    {"MulNoNan", binary_formula<mul_no_nan>},
    {"Neg", unary<Fn::neg>},
    {"NotEqual", equality<false>},
    {"Pow", binary<Fn::pow>},
    {"RealDiv", binary<Fn::div>},
    {"Reciprocal", unary_formula<reciprocal>},
    {"RightShift", binary<Fn::shift_right>},
    {"Rint", unary_formula<round_to_even>},
    {"Round", unary_formula<round_to_even>},
    {"Rsqrt", unary<Fn::rsqrt>},
    {"Select", select_rows},
    {"SelectV2", [](Builder& b, TfNode& n) -> Values { return {b.select(n.input(0), n.input(1), n.input(2))}; }},
    {"Sigmoid", unary<Fn::sigmoid>},
    {"Sign", unary<Fn::sign>},
    {"Sin", unary<Fn::sin>},
    {"Sinh", unary<Fn::sinh>},
    {"Sqrt", unary<Fn::sqrt>},
    {"Square", unary_formula<square>},
    {"SquaredDifference", binary_formula<squared_difference>},
    {"Sub", binary<Fn::sub>},
    {"Tan", unary<Fn::tan>},
    {"Tanh", unary<Fn::tanh>},
    {"TruncateDiv", binary_formula<truncated_quotient>},
    {"TruncateMod", binary<Fn::rem>},
};

}  // namespace

std::span<const TfOp> math_ops() { return rows; }

}  // namespace ingot::tf
