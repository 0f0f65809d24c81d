// Elementwise arithmetic and comparisons.
#include <limits>

#include "import/onnx/rows/strings.hpp"
#include "import/onnx/table.hpp"
#include "ops/elementwise.hpp"
#include "ops/expr.hpp"
#include "ops/fractions.hpp"

namespace ingot::onnx {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();

template <Fn fn>
Values unary(Builder& b, OnnxNode& n) {
  return {b.apply(fn, {n.input(0)})};
}

template <Fn fn>
Values rounded(Builder& b, OnnxNode& n) {
  return {round_to_whole(b, fn, n.input(0))};
}

template <Fn fn>
Values binary(Builder& b, OnnxNode& n) {
  return {b.apply(fn, {n.input(0), n.input(1)})};
}

template <Fn fn>
Values swapped(Builder& b, OnnxNode& n) {
  return {b.apply(fn, {n.input(1), n.input(0)})};
}

template <Fn fn>
Values variadic(Builder& b, OnnxNode& n) {
  Value result;
  for (const Value x : n.inputs()) result = result ? b.apply(fn, {result, x}) : x;
  return {result};
}

Values bit_shift(Builder& b, OnnxNode& n) {
  const auto direction = n.attr<std::string_view>("direction");
  require(direction == "LEFT" || direction == "RIGHT", "'{}' is not a direction", direction);
  const Expr x(b, n.input(0));
  const Expr places(b, n.input(1));
  const double last = 8. * static_cast<double>(size_of(x.dtype())) - 1;
  const Expr fits = places >= 0 && places <= last;
  // Any other shift leaves only the fill, which from the left is the sign.
  return {direction == "LEFT" ? where(fits, x << places, 0) : where(fits, x >> places, x >> last >> 1)};
}

Values modulo(Builder& b, OnnxNode& n) {
  if (n.flag("fmod")) return binary<Fn::rem>(b, n);
  const Expr divisor(b, n.input(1));
  const Expr rest = Expr(b, n.input(0)) % divisor;
  if (!is_float(rest.dtype())) return {rest};
  // A zero has the divisor's sign too.
  return {where(divisor < 0, -abs(rest), abs(rest))};
}

/// The exponent may have another type than the base, whose type the result keeps.
Values power(Builder& b, OnnxNode& n) {
  const Value base = n.input(0);
  const Value exponent = n.input(1);
  DType dtype = base.dtype();
  if (exponent.dtype() != dtype)
    dtype = is_integer(dtype) && is_float(exponent.dtype()) ? DType::f64 : arithmetic_dtype(dtype);
  return {b.cast(b.apply(Fn::pow, {b.cast(base, dtype), b.cast(exponent, dtype)}), base.dtype())};
}

Values clip(Builder& b, OnnxNode& n) {
  Value x = n.input(0);
  if (const Value low = n.attr_or_input("min", 1, Since{11})) x = b.max(x, b.cast(b.reshape(low, {}), x.dtype()));
  if (const Value high = n.attr_or_input("max", 2, Since{11})) x = b.min(x, b.cast(b.reshape(high, {}), x.dtype()));
  return {x};
}

Values is_infinite(Builder& b, OnnxNode& n) {
  const Value x = n.input(0);
  Value found = b.broadcast_to(b.scalar(0, DType::boolean), x.shape());
  if (n.flag("detect_positive", true)) found = b.max(found, b.equal(x, infinity));
  if (n.flag("detect_negative", true)) found = b.max(found, b.equal(x, -infinity));
  return {found};
}

Values equal(Builder& b, OnnxNode& n) {
  return n.input(0).dtype() == DType::string ? Values{equal_strings(b, n.input(0), n.input(1))}
                                             : binary<Fn::equal>(b, n);
}

constexpr auto rows = std::to_array<OnnxOp>({
    {"Abs", unary<Fn::abs>},
    {"Ceil", rounded<Fn::ceil>},
    {"Cos", unary<Fn::cos>},
    {"Erf", unary<Fn::erf>},
    {"Exp", unary<Fn::exp>},
    {"Expm1", unary<Fn::expm1>},
    {"Floor", rounded<Fn::floor>},
    {"Log", unary<Fn::log>},
    {"Log1p", unary<Fn::log1p>},
    {"Neg", unary<Fn::neg>},
    {"Round", unary<Fn::round>},
    {"Sigmoid", unary<Fn::sigmoid>},
    {"Sign", unary<Fn::sign>},
    {"Sin", unary<Fn::sin>},
    {"Sqrt", unary<Fn::sqrt>},
    {"Tanh", unary<Fn::tanh>},
    {"Tan", unary<Fn::tan>},
    {"Asin", unary<Fn::asin>},
    {"Acos", unary<Fn::acos>},
    {"Atan", unary<Fn::atan>},
    {"Sinh", unary<Fn::sinh>},
    {"Cosh", unary<Fn::cosh>},
    {"Asinh", unary<Fn::asinh>},
    {"Acosh", unary<Fn::acosh>},
    {"Atanh", unary<Fn::atanh>},
    {"Reciprocal", [](Builder& b, OnnxNode& n) -> Values { return {b.div(1, n.input(0))}; }},

    {"Add", binary<Fn::add>},
    {"Sub", binary<Fn::sub>},
    {"Mul", binary<Fn::mul>},
    {"Div", binary<Fn::div>},
    {"Mod", modulo},
    {"Pow", power},
    {"Clip", clip},
    {"Min", variadic<Fn::min>},
    {"Max", variadic<Fn::max>},
    {"Sum", variadic<Fn::add>},
    {"Mean",
     [](Builder& b, OnnxNode& n) -> Values {
       return {b.div(variadic<Fn::add>(b, n).front(), static_cast<double>(n.inputs().size()))};
     }},

    {"Equal", equal},
    {"Less", binary<Fn::less>},
    {"LessOrEqual", binary<Fn::less_equal>},
    {"Greater", swapped<Fn::less>},
    {"GreaterOrEqual", swapped<Fn::less_equal>},
    {"IsNaN", [](Builder& b, OnnxNode& n) -> Values { return {b.not_equal(n.input(0), n.input(0))}; }},
    {"IsInf", is_infinite},
    {"Not", unary<Fn::logical_not>},
    {"And", binary<Fn::min>},
    {"Or", binary<Fn::max>},
    {"Xor", [](Builder& b, OnnxNode& n) -> Values { return {b.not_equal(n.input(0), n.input(1))}; }},
    {"Where", [](Builder& b, OnnxNode& n) -> Values { return {b.select(n.input(0), n.input(1), n.input(2))}; }},

    {"BitwiseAnd", binary<Fn::bit_and>},
    {"BitwiseOr", binary<Fn::bit_or>},
    {"BitwiseXor", binary<Fn::bit_xor>},
    {"BitwiseNot", [](Builder& b, OnnxNode& n) -> Values { return {b.sub(b.apply(Fn::neg, {n.input(0)}), 1)}; }},
    {"BitShift", bit_shift},
});

}  // namespace

OnnxOps math_ops() { return rows; }

}  // namespace ingot::onnx
