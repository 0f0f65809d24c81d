// The ops that make and take apart complex numbers, and the complex forms of the others.
#include "import/tf/ops/complex.hpp"

#include <algorithm>

#include "import/tf/format/tensor_proto.hpp"
#include "import/tf/ops/operands.hpp"
#include "ops/einsum.hpp"

namespace ingot::tf {
namespace {

bool is_complex(const Datum& datum) { return std::holds_alternative<ComplexParts>(datum); }

/// The type of each part, if the node is a cast to a complex type.
std::optional<DType> complex_target(const TfNode& n) {
  if (n.definition().op != "Cast") return std::nullopt;
  const Ints types = n.definition().attribute("DstT").types;
  return types.empty() ? std::nullopt : complex_part_dtype(types.front());
}

/// Scaled, so that the squares neither overflow nor vanish.
Expr magnitude(const Complex& z) {
  const Expr larger = max(abs(z.real), abs(z.imag));
  const Expr ratio = min(abs(z.real), abs(z.imag)) / larger;
  return larger * sqrt(where(ratio == ratio, ratio * ratio, 0) + 1);
}

Expr angle(const Complex& z) { return atan2(z.imag, z.real); }
Expr real_part(const Complex& z) { return z.real; }
Expr imaginary_part(const Complex& z) { return z.imag; }
Complex square(const Complex& z) { return z * z; }
Complex exponential(const Complex& z) { return polar(exp(z.real), z.imag); }
Complex logarithm(const Complex& z) { return {log(magnitude(z)), angle(z)}; }
Complex square_root(const Complex& z) { return polar(sqrt(magnitude(z)), angle(z) / 2); }
Complex ones_like(const Complex& z) { return as_complex(as_complex(z.real).imag + 1); }

Complex reciprocal(const Complex& z) {
  const Expr size = magnitude(z);
  return {z.real / size / size, -z.imag / size / size};
}

Expr equal(const Complex& x, const Complex& y) { return x.real == y.real && x.imag == y.imag; }
Expr not_equal(const Complex& x, const Complex& y) { return !equal(x, y); }
Complex product(const Complex& x, const Complex& y) { return x * y; }
Complex quotient(const Complex& x, const Complex& y) { return x * reciprocal(y); }

Complex zero_where_zero(const Complex& z, const Complex& result) {
  const Expr is_zero = z.real == 0 && z.imag == 0;
  return {where(is_zero, 0, result.real), where(is_zero, 0, result.imag)};
}

Complex safe_quotient(const Complex& x, const Complex& y) { return zero_where_zero(y, quotient(x, y)); }
Complex direction(const Complex& z) { return zero_where_zero(z, {z.real / magnitude(z), z.imag / magnitude(z)}); }

Complex power(const Complex& x, const Complex& y) {
  const Complex result = zero_where_zero(x, exponential(y * logarithm(x)));
  return {where(y.real == 0 && y.imag == 0, 1, result.real), result.imag};
}

template <auto function>
auto unary(Builder& /*b*/, TfNode& n) {
  return function(complex_input(n, 0));
}

template <auto function>
auto binary(Builder& /*b*/, TfNode& n) {
  n.waive({"incompatible_shape_error"});
  return function(complex_input(n, 0), complex_input(n, 1));
}

Complex from_parts(Builder& b, TfNode& n) {
  const Shape shape = (operand(b, n, 0) + operand(b, n, 1)).shape();
  return {{b, b.broadcast_to(n.input(0), shape)}, {b, b.broadcast_to(n.input(1), shape)}};
}

Complex conjugate_transpose(Builder& b, TfNode& n) {
  const Ints perm = n.constant_ints(1, "the order of axes");
  return conjugate(complex_input(n, 0)).each([&](Value part) { return b.transpose(part, perm); });
}

Complex matrix_product(Builder& b, TfNode& n) {
  n.waive({"grad_a", "grad_b", "grad_x", "grad_y"});
  const auto factor = [&](size_t i, std::string_view transposes, std::string_view adjoint) {
    const Complex z = n.flag(adjoint) ? conjugate(complex_input(n, i)) : complex_input(n, i);
    return n.flag(transposes) || n.flag(adjoint) ? z.each([&](Value part) { return b.move_axis(part, -1, -2); }) : z;
  };
  return matmul(factor(0, "transpose_a", "adj_x"), factor(1, "transpose_b", "adj_y"));
}

Complex contraction(Builder& b, TfNode& n) {
  const std::string_view equation = n.text("equation");
  const Complex x = complex_input(n, 0);
  if (n.data().size() == 1) return x.each([&](Value part) { return einsum(b, equation, {part}); });
  const Complex y = complex_input(n, 1);
  const auto times = [&](Value p, Value q) { return Expr(b, einsum(b, equation, {p, q})); };
  return {times(x.real, y.real) - times(x.imag, y.imag), times(x.real, y.imag) + times(x.imag, y.real)};
}

Outcome cast(Translator& t, TfNode& n) {
  if (n.flag("Truncate")) refuse("casts that truncate the mantissa");
  n.waive({"DstT"});
  const Complex z = complex_input(n, 0);
  if (const auto dtype = complex_target(n))
    return outcome_of(z.each([&](Value part) { return t.b.cast(part, *dtype); }));
  return outcome_of(z.real.to(n.dtype("DstT")));
}

constexpr FlowOp complex_forms[] = {
    {"BatchMatMul", on_values<matrix_product>},
    {"BatchMatMulV2", on_values<matrix_product>},
    {"BatchMatMulV3", on_values<matrix_product>},
    {"Cast", cast},
    {"ConjugateTranspose", on_values<conjugate_transpose>},
    {"Div", on_values<binary<quotient>>},
    {"DivNoNan", on_values<binary<safe_quotient>>},
    {"Einsum", on_values<contraction>},
    {"Equal", on_values<binary<equal>>},
    {"Exp", on_values<unary<exponential>>},
    {"Log", on_values<unary<logarithm>>},
    {"MatMul", on_values<matrix_product>},
    {"Mul", on_values<binary<product>>},
    {"NotEqual", on_values<binary<not_equal>>},
    {"OnesLike", on_values<unary<ones_like>>},
    {"Pow", on_values<binary<power>>},
    {"RealDiv", on_values<binary<quotient>>},
    {"Reciprocal", on_values<unary<reciprocal>>},
    {"Sign", on_values<unary<direction>>},
    {"Sqrt", on_values<unary<square_root>>},
    {"Square", on_values<unary<square>>},
};

/// Their real rows serve for each part.
constexpr std::string_view linear_ops[] = {"Add",
                                           "AddN",
                                           "AddV2",
                                           "BiasAdd",
                                           "BroadcastTo",
                                           "Concat",
                                           "ConcatV2",
                                           "Cumsum",
                                           "Diag",
                                           "DiagPart",
                                           "EnsureShape",
                                           "ExpandDims",
                                           "Fill",
                                           "Gather",
                                           "GatherNd",
                                           "GatherV2",
                                           "MatrixBandPart",
                                           "MatrixDiagPartV3",
                                           "MatrixDiagV3",
                                           "MatrixSetDiagV3",
                                           "Mean",
                                           "MirrorPad",
                                           "Neg",
                                           "Pack",
                                           "Pad",
                                           "PadV2",
                                           "Reshape",
                                           "ReverseV2",
                                           "Roll",
                                           "ScatterNd",
                                           "Select",
                                           "SelectV2",
                                           "Slice",
                                           "Split",
                                           "SplitV",
                                           "Squeeze",
                                           "StridedSlice",
                                           "Sub",
                                           "Sum",
                                           "TensorScatterAdd",
                                           "TensorScatterUpdate",
                                           "Tile",
                                           "Transpose",
                                           "Unpack",
                                           "UnsortedSegmentSum",
                                           "ZerosLike"};
constexpr std::string_view shape_readers[] = {"Rank", "Shape", "ShapeN", "Size"};

Values run_on_part(TfNode& n, std::string_view op, Value ComplexParts::* part) {
  Data data = n.data();
  for (Datum& datum : data) {
    if (is_complex(datum)) datum = Value(std::get<ComplexParts>(datum).*part);
  }
  return n.translate_as(op, std::move(data));
}

constexpr FlowOp rows[] = {
    {"Angle", on_values<unary<angle>>},          {"Complex", on_values<from_parts>},
    {"ComplexAbs", on_values<unary<magnitude>>}, {"Conj", on_values<unary<conjugate>>},
    {"Imag", on_values<unary<imaginary_part>>},  {"Real", on_values<unary<real_part>>},
};

}  // namespace

Complex complex_input(const TfNode& n, size_t i) {
  Builder& b = n.translator().b;
  const auto* parts = std::get_if<ComplexParts>(&n.datum(i));
  if (!parts) return as_complex(operand(b, n, i));
  // A size that the data decides may have a name of its own in each part.
  return {{b, parts->real}, {b, b.reshape(parts->imag, parts->real.shape())}};
}

Outcome outcome_of(const Complex& z) { return {{ComplexParts{z.real, z.imag}}}; }

bool involves_complex(const TfNode& n) { return std::ranges::any_of(n.data(), is_complex) || complex_target(n); }

Outcome translate_complex(Translator& t, TfNode& n) {
  const std::string_view op = n.definition().op;
  const auto* form = std::ranges::find(complex_forms, op, &FlowOp::name);
  if (form != std::end(complex_forms)) return form->translate(t, n);
  const bool is_linear = std::ranges::count(linear_ops, op) > 0;
  if (!is_linear && std::ranges::count(shape_readers, op) == 0) return t.unsupported(n, "on complex numbers");
  const Values real = run_on_part(n, op, &ComplexParts::real);
  if (!is_linear) return {{real.begin(), real.end()}};
  const Values imag = run_on_part(n, op, &ComplexParts::imag);
  Outcome outcome;
  for (size_t i = 0; i < real.size(); ++i) {
    outcome.outputs.emplace_back(ComplexParts{real[i], imag[i]});
  }
  return outcome;
}

std::span<const FlowOp> complex_ops() { return rows; }

}  // namespace ingot::tf
