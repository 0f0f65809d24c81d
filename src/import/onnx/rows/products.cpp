#include "import/onnx/rows/products.hpp"

#include "import/onnx/table.hpp"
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

constexpr auto rows = std::to_array<OnnxOp>({
    {"com.microsoft.CDist", distances},
    {"com.microsoft.Inverse", inverse},
    {"Det",
     [](Builder& b, OnnxNode& n) -> Values { return {determinant(square_matrices(b, n)).to(n.input(0).dtype())}; }},
    {"Gemm", gemm},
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
