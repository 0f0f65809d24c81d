#include "ops/activations.hpp"

#include "import/onnx/table.hpp"
#include "ops/elementwise.hpp"

namespace ingot::onnx {
namespace {

using AxisFunction = Value (*)(Builder& b, Value x, int64_t axis);

Value softmax(Builder& b, Value x, int64_t axis) { return b.softmax(x, axis); }
Value log_softmax(Builder& b, Value x, int64_t axis) { return b.log_softmax(x, axis); }

Value hardmax(Builder& b, Value x, int64_t axis) {
  const Value winner = b.arg_reduce(Fn::max, x, axis, true);
  return b.cast(b.equal(b.iota(DType::i64, x.shape(), axis), winner), x.dtype());
}

template <AxisFunction function>
Values over_one_axis(Builder& b, OnnxNode& n) {
  return {function(b, n.input(0), n.integer("axis", -1))};
}

/// Before opset 13, `axis` and all the axes after it count as one.
template <AxisFunction function>
Values over_trailing_axes(Builder& b, OnnxNode& n) {
  const Value x = n.input(0);
  const int64_t axis = normalized_axis(n.integer("axis", 1), x.rank());
  Shape merged(x.shape().begin(), x.shape().begin() + axis);
  merged.push_back(element_count(std::span(x.shape()).subspan(axis)));
  return {b.reshape(function(b, b.reshape(x, merged), axis), x.shape())};
}

Values celu(Builder& b, OnnxNode& n) {
  const Value x = n.input(0);
  const double alpha = n.number("alpha", 1);
  return {b.select(b.less(x, 0), b.mul(b.apply(Fn::expm1, {b.div(x, alpha)}), alpha), x)};
}

Values shrink(Builder& b, OnnxNode& n) {
  const Value given = n.input(0);
  const Value x = is_float(given.dtype()) ? given : b.cast(given, DType::f64);
  const double limit = n.number("lambd", 0.5F);
  const double bias = n.number("bias", 0);
  const Value shrunk = b.select(b.less(x, -limit), b.add(x, bias), b.select(b.less(limit, x), b.sub(x, bias), 0));
  return {b.cast(shrunk, given.dtype())};
}

Value swish(Builder& b, OnnxNode& n, Value x) {
  const double alpha = n.number("alpha", 1);
  return b.mul(x, b.apply(Fn::sigmoid, {alpha == 1 ? x : b.mul(x, alpha)}));
}

Value chosen_gelu(Builder& b, OnnxNode& n, Value x) {
  return gelu(b, x, n.choice<bool>("approximate", {{"none", false}, {"tanh", true}}));
}

template <Value (*activation)(Builder&, OnnxNode&, Value)>
Values gated(Builder& b, OnnxNode& n) {
  const DType dtype = n.input(0).dtype();
  const auto wide = [&](size_t index) { return b.cast(n.input(index), arithmetic_dtype(dtype)); };
  return {b.cast(b.mul(activation(b, n, wide(0)), wide(1)), dtype)};
}

constexpr auto rows = std::to_array<OnnxOp>({
    {"Relu", [](Builder& b, OnnxNode& n) -> Values { return {relu(b, n.input(0))}; }},
    {"LeakyRelu",
     [](Builder& b, OnnxNode& n) -> Values { return {leaky_relu(b, n.input(0), n.number("alpha", 0.01F))}; }},
    {"PRelu", [](Builder& b, OnnxNode& n) -> Values { return {leaky_relu(b, n.input(0), n.input(1))}; }},
    {"ThresholdedRelu",
     [](Builder& b, OnnxNode& n) -> Values {
       return {b.select(b.less(n.number("alpha", 1), n.input(0)), n.input(0), 0)};
     }},
    {"Elu", [](Builder& b, OnnxNode& n) -> Values { return {elu(b, n.input(0), n.number("alpha", 1))}; }},
    {"Celu", celu},
    {"Selu",
     [](Builder& b, OnnxNode& n) -> Values {
       return {selu(b, n.input(0), n.number("alpha", 1.6732632F), n.number("gamma", 1.050701F))};
     }},
    {"Gelu", [](Builder& b, OnnxNode& n) -> Values { return {chosen_gelu(b, n, n.input(0))}; }},
    {"GeGLU", gated<chosen_gelu>},
    {"HardSigmoid",
     [](Builder& b, OnnxNode& n) -> Values {
       return {hard_sigmoid(b, n.input(0), n.number("alpha", 0.2F), n.number("beta", 0.5F))};
     }},
    {"HardSwish",
     [](Builder& b, OnnxNode& n) -> Values { return {b.mul(n.input(0), hard_sigmoid(b, n.input(0), 1.0 / 6, 0.5))}; }},
    {"Swish", [](Builder& b, OnnxNode& n) -> Values { return {swish(b, n, n.input(0))}; }},
    {"SwiGLU", gated<swish>},
    {"Mish",
     [](Builder& b, OnnxNode& n) -> Values {
       return {b.mul(n.input(0), b.apply(Fn::tanh, {softplus(b, n.input(0))}))};
     }},
    {"Softplus", [](Builder& b, OnnxNode& n) -> Values { return {softplus(b, n.input(0))}; }},
    {"Softsign", [](Builder& b, OnnxNode& n) -> Values { return {softsign(b, n.input(0))}; }},
    {"Shrink", shrink},
    {"Softmax", over_trailing_axes<softmax>},
    {"Softmax", over_one_axis<softmax>, Since{13}},
    {"LogSoftmax", over_trailing_axes<log_softmax>},
    {"LogSoftmax", over_one_axis<log_softmax>, Since{13}},
    {"Hardmax", over_trailing_axes<hardmax>},
    {"Hardmax", over_one_axis<hardmax>, Since{13}},
});

}  // namespace

OnnxOps activation_ops() { return rows; }

}  // namespace ingot::onnx
