#include "import/onnx/rows/products.hpp"

#include "import/onnx/table.hpp"
#include "ops/coordinates.hpp"
#include "ops/einsum.hpp"
#include "ops/elementwise.hpp"
#include "ops/linear_algebra.hpp"

namespace ingot::onnx {
namespace {

Value scaled(Builder& b, Value x, float factor) {
  if (factor == 1) return x;
  if (!is_float(x.dtype())) OnnxNode::refuse("scaling a product of integers");
  return b.mul(x, factor);
}

Expr square_matrices(Builder& b, OnnxNode& n) {
  const Expr x(b, n.input(0));
  require(x.shape().size() >= 2, "{} does not hold matrices", n.input(0).type());
  return as_square(x.to(arithmetic_dtype(x.dtype())));
}

Values inverse(Builder& b, OnnxNode& n) {
  const Expr x = square_matrices(b, n);
  return {solve(lu(x), identities_like(x, x.shape().back())).to(n.input(0).dtype())};
}

/// From each row of one matrix to each row of another.
Values distances(Builder& b, OnnxNode& n) {
  const Value difference = b.sub(b.unsqueeze(n.input(0), {1}), n.input(1));
  const Value squares = b.reduce(Fn::add, b.mul(difference, difference), {2}, false);
  return {n.choice<bool>("metric", {{"sqeuclidean", false}, {"euclidean", true}}) ? b.apply(Fn::sqrt, {squares})
                                                                                  : squares};
}

/// Multiplies every row by every group and picks from those, so that no weights are copied.
Values grouped_product(Builder& b, OnnxNode& n) {
  const Value x = n.input(0);
  const Value weights = n.input(1);
  const Value groups = n.input(2);
  require(x.rank() == 2 && weights.rank() == 3 && groups.rank() == 2, "{}, {} and {} must have 2, 3 and 2 axes",
          x.type(), weights.type(), groups.type());
  b.checks.equal(x.shape().front(), groups.shape().front(), "there are {} rows, and groups for {}");
  const Value all = b.matmul(x, n.flag("transB") ? b.move_axis(weights, 1, 2) : weights);
  const Value picked = gather_at_coordinates(b, all, {groups, b.iota(groups.dtype(), {x.shape().front(), 1})});
  const Value bias = n.optional_input(3);
  return {bias ? b.add(picked, b.gather(bias, groups, 0)) : picked};
}

constexpr auto rows = std::to_array<OnnxOp>({
    {"com.microsoft.CDist", distances},
    {"com.microsoft.Inverse", inverse},
    {"Det",
     [](Builder& b, OnnxNode& n) -> Values { return {determinant(square_matrices(b, n)).to(n.input(0).dtype())}; }},
    {"Gemm", gemm},
    {"GroupedMatMul", grouped_product},
    {"MatMul", [](Builder& b, OnnxNode& n) -> Values { return {b.matmul(n.input(0), n.input(1))}; }},
    {"Einsum",
     [](Builder& b, OnnxNode& n) -> Values { return {einsum(b, n.attr<std::string_view>("equation"), n.inputs())}; }},
});

}  // namespace

Values gemm(Builder& b, OnnxNode& n) {
  const auto matrix = [&](size_t index, Name transposed) {
    const Value x = n.input(index);
    require(x.rank() == 2 || (index == 0 && n.in_opset(Since{29})), "{} is not a matrix", x.type());
    return n.flag(transposed) && x.rank() > 1 ? b.move_axis(x, -1, -2) : x;
  };
  const Value left = matrix(0, "transA");
  const Value product = scaled(b, b.matmul(left, matrix(1, "transB")), n.number("alpha", 1));
  const Value addend = n.optional_input(2);
  const float beta = n.number("beta", 1);
  return {addend && beta != 0 ? b.add(product, scaled(b, addend, beta)) : product};
}

OnnxOps product_ops() { return rows; }

}  // namespace ingot::onnx
