// Special functions, losses, histograms, and work on bits.
#include <cmath>

#include "import/tf/ops/operands.hpp"
#include "ops/bits.hpp"
#include "ops/coordinates.hpp"
#include "ops/ordering.hpp"
#include "ops/special_functions.hpp"

namespace ingot::tf {
namespace {

template <class... Operands>
Values call_in_float64(Builder& b, TfNode& n, Expr (*function)(const Operands&...)) {
  return [&]<size_t... i>(std::index_sequence<i...>) -> Values {
    return {function(operand(b, n, i).to(DType::f64)...).to(n.input(0).dtype())};
  }(std::index_sequence_for<Operands...>());
}

template <auto function>
Values special(Builder& b, TfNode& n) {
  return call_in_float64(b, n, function);
}

template <int order, bool scaled>
Expr bessel_i(const Expr& x) {
  return scaled ? scaled_bessel_i(order, x) : scaled_bessel_i(order, x) * exp(abs(x));
}

/// x * f(y), but 0 wherever x is.
template <Fn fn>
Values times_unless_zero(Builder& b, TfNode& n) {
  const Expr x = operand(b, n, 0);
  return {where(x == 0, 0, x * Expr(b, b.apply(fn, {n.input(1)})))};
}

Values divide_unless_zero(Builder& b, TfNode& n) {
  const Expr x = operand(b, n, 0);
  return {where(x == 0, 0, x / operand(b, n, 1))};
}

Values approximately_equal(Builder& b, TfNode& n) {
  return {abs(operand(b, n, 0) - operand(b, n, 1)) < n.number("tolerance", 1e-5F)};
}

Values next_after(Builder& b, TfNode& n) {
  const Expr from = operand(b, n, 0);
  const Expr to = operand(b, n, 1);
  // Floats of one sign are in the order of their bits.
  const Expr bits = bitcast(abs(from), DType::i32);
  const Expr size = bitcast(where(from == 0 || (from < to) == (from > 0), bits + 1, bits - 1), from.dtype());
  const Expr next = where(where(from == 0, to, from) < 0, -size, size);
  return {where(from == to, to, where(from == from && to == to, next, NAN))};
}

Values invert(Builder& b, TfNode& n) {
  const Expr x = operand(b, n, 0);
  return {-x - 1};
}

Values half_sum_of_squares(Builder& b, TfNode& n) {
  const Expr x = operand(b, n, 0);
  return {b.reduce(Fn::add, x * x / 2, first_integers(x.shape().size()), false)};
}

Values cross_entropy(Builder& b, TfNode& n) {
  const Expr labels = operand(b, n, 1, 2);
  const Expr logs(b, b.log_softmax(b.broadcast_to(n.input(0), (operand(b, n, 0, 2) + labels).shape()), -1));
  return {b.reduce(Fn::add, -logs * labels, {-1}, false), exp(logs) - labels};
}

Values sparse_cross_entropy(Builder& b, TfNode& n) {
  n.waive({"Tlabels"});
  const Expr logs(b, b.log_softmax(operand(b, n, 0, 2), -1));
  const Expr labels = operand(b, n, 1, 1);
  b.checks.equal(logs.shape()[0], labels.shape()[0], "there are {} rows of logits but {} labels");
  const Value chosen = gather_at_coordinates(b, logs, {counting(b, DType::i64, logs.shape()[0]), labels});
  const Expr is_label = labels.reshaped({logs.shape()[0], 1}) == counting(b, labels.dtype(), logs.shape()[1]);
  return {-Expr(b, chosen), exp(logs) - is_label.to(logs.dtype())};
}

/// Values outside the range count in the first or last bin.
Values histogram(Builder& b, TfNode& n) {
  const Expr x = operand(b, n, 0).reshaped({element_count(n.input(0).shape())});
  const Expr range = operand(b, n, 1).reshaped({2});
  const Dim bins = b.count_of(n.input(2));
  const Expr count = size_expr(b, bins, DType::f64);
  const Expr width = (range.part(0, 1) - range.part(0, 0)).to(DType::f64) / count;
  const Expr bin = clamp((x - range.part(0, 0)).to(DType::f64) / width, 0, count - 1).to(DType::i32);
  const Value ones = b.broadcast_to(b.scalar(1, n.dtype("dtype", DType::i32)), x.shape());
  return {segment_reduce(b, Combine::add, ones, bin, bins)};
}

constexpr TfOp rows[] = {
    {"ApproximateEqual", approximately_equal},
    {"BesselI0", special<bessel_i<0, false>>},
    {"BesselI0e", special<bessel_i<0, true>>},
    {"BesselI1", special<bessel_i<1, false>>},
    {"BesselI1e", special<bessel_i<1, true>>},
    {"Betainc", special<incomplete_beta>},
    {"Bitcast", [](Builder& b, TfNode& n) -> Values { return {bitcast(operand(b, n, 0), n.dtype("type"))}; }},
    {"Digamma", special<digamma>},
    {"Erfinv", special<inverse_erf>},
    {"HistogramFixedWidth", histogram},
    {"Igamma", special<lower_incomplete_gamma>},
    {"Igammac", special<upper_incomplete_gamma>},
    {"Invert", invert},
    {"L2Loss", half_sum_of_squares},
    {"Ndtri", special<normal_quantile>},
    {"NextAfter", next_after},
    {"Polygamma", special<polygamma>},
    {"PopulationCount", [](Builder& b, TfNode& n) -> Values { return {population_count(operand(b, n, 0))}; }},
    {"SoftmaxCrossEntropyWithLogits", cross_entropy, "loss backprop"},
    {"SparseSoftmaxCrossEntropyWithLogits", sparse_cross_entropy, "loss backprop"},
    {"Xdivy", divide_unless_zero},
    {"Xlog1py", times_unless_zero<Fn::log1p>},
    {"Xlogy", times_unless_zero<Fn::log>},
    {"Zeta", special<hurwitz_zeta>},
};

}  // namespace

std::span<const TfOp> special_math_ops() { return rows; }

}  // namespace ingot::tf
