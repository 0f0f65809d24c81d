// The fused float ops that ONNX Runtime's optimizer writes. Ingot fuses them again in its own way.
#include "import/onnx/rows/products.hpp"
#include "import/onnx/rows/quantized.hpp"
#include "import/onnx/rows/windows.hpp"
#include "import/onnx/table.hpp"
#include "ops/activations.hpp"
#include "ops/elementwise.hpp"

namespace ingot::onnx {
namespace {

Value plus(Builder& b, Value x, Value optional) { return optional ? b.add(x, optional) : x; }

template <bool tanh_approximation>
Values biased_gelu(Builder& b, OnnxNode& n) {
  return {gelu(b, plus(b, n.input(0), n.optional_input(1)), tanh_approximation)};
}

Values split_gelu(Builder& b, OnnxNode& n) {
  const Value x = b.add(n.input(0), n.input(1));
  const Values halves = b.split(x, -1, Shape(2, x.shape()[normalized_axis(-1, x.rank())] / 2));
  return {b.mul(halves[0], gelu(b, halves[1], false))};
}

Values quick_gelu(Builder& b, OnnxNode& n) {
  return {b.mul(n.input(0), b.apply(Fn::sigmoid, {b.mul(n.input(0), n.number("alpha", 1.702F))}))};
}

/// The node's "activation", with these parameters.
Value activated(Builder& b, OnnxNode& n, Value x, const std::vector<float>& parameters) {
  const std::string_view name = n.optional_attr<std::string_view>("activation").value_or("");
  const auto parameter = [&](size_t index) {
    require(index < parameters.size(), "its activation lacks a parameter");
    return parameters[index];
  };
  if (name.empty()) return x;
  if (name == "Relu") return relu(b, x);
  if (name == "Tanh") return b.apply(Fn::tanh, {x});
  if (name == "Sigmoid") return b.apply(Fn::sigmoid, {x});
  if (name == "Softplus") return softplus(b, x);
  if (name == "Softsign") return softsign(b, x);
  if (name == "HardSwish") return b.mul(x, hard_sigmoid(b, x, 1.0 / 6, 0.5));
  if (name == "LeakyRelu") return leaky_relu(b, x, parameter(0));
  if (name == "Elu") return elu(b, x, parameter(0));
  if (name == "ThresholdedRelu") return b.select(b.less(parameter(0), x), x, 0);
  if (name == "Selu") return selu(b, x, parameter(0), parameter(1));
  if (name == "Clip") return b.clamp(x, parameter(0), parameter(1));
  if (name == "HardSigmoid") return hard_sigmoid(b, x, parameter(0), parameter(1));
  OnnxNode::refuse(format("the activation '{}'", printable(name)));
}

Values fused_conv(Builder& b, OnnxNode& n) {
  const auto parameters = n.optional_attr<std::vector<float>>("activation_params").value_or(std::vector<float>());
  return {activated(b, n, plus(b, conv(b, n).front(), n.optional_input(3)), parameters)};
}

Values fused_gemm(Builder& b, OnnxNode& n) {
  std::vector<float> parameters;
  for (const Name name : {"activation_alpha", "activation_beta", "activation_gamma"}) {
    if (const auto given = n.optional_attr<float>(name)) parameters.push_back(*given);
  }
  return {activated(b, n, gemm(b, n).front(), parameters)};
}

Values fused_matmul(Builder& b, OnnxNode& n) {
  const auto operand = [&](size_t index, Name rotates_batch, Name transposes) {
    const Value x = n.flag(rotates_batch) ? b.move_axis(n.input(index), 0, -2) : n.input(index);
    return n.flag(transposes) && x.rank() > 1 ? b.move_axis(x, -1, -2) : x;
  };
  const Value left = operand(0, "transBatchA", "transA");
  return {b.mul(b.matmul(left, operand(1, "transBatchB", "transB")), n.number("alpha", 1))};
}

Values channels_last_conv(Builder& b, OnnxNode& n) {
  return {plus(b, b.emit(convolution_of(n, n.input(0), n.input(1)), {n.input(0), n.input(1)}), n.optional_input(2))};
}

Values channels_last_max_pool(Builder& b, OnnxNode& n) {
  return {max_pool(b, n.input(0), n.attr<Ints>("kernel_shape"), pool_options(n))};
}

Value layer_norm(Builder& b, OnnxNode& n, Value x, Value scale, Value offset, bool centered = true) {
  return plus(b, b.mul(standardize(b, x, {-1}, n.number("epsilon", 1e-12F), centered), scale), offset);
}

template <bool centered>
Values skip_layer_norm(Builder& b, OnnxNode& n) {
  const Value sum = b.add(plus(b, n.input(0), n.optional_input(centered ? 4 : 3)), n.input(1));
  const Value wide = b.cast(sum, arithmetic_dtype(sum.dtype()));
  const Value mean =
      centered ? b.mean(wide, {-1}, true) : b.broadcast_to(b.scalar(0, wide.dtype()), b.narrow(wide, -1, 0, 1).shape());
  const Value variance = b.mean(b.mul(b.sub(wide, mean), b.sub(wide, mean)), {-1}, true);
  return {layer_norm(b, n, sum, n.input(2), centered ? n.optional_input(3) : Value(), centered), mean,
          b.apply(Fn::rsqrt, {b.add(variance, n.number("epsilon", 1e-12F))}), sum};
}

/// `weights` gives inputs 2 to 6 as floats.
Values embedded(Builder& b, OnnxNode& n, const std::function<Value(size_t, Value)>& weights, Value positions) {
  const Value words = n.input(0);
  require(words.rank() == 2, "the tokens {} are not a matrix", words.type());
  const auto lookup = [&](size_t index, Value ids) { return weights(index, b.gather(n.input(index), ids, 0)); };
  Value sum = b.add(lookup(2, words), lookup(3, positions ? positions : b.iota(DType::i32, {words.shape()[1]})));
  if (n.optional_input(1) && n.optional_input(4)) sum = b.add(sum, lookup(4, n.input(1)));
  const Value mask = n.optional_input(7);
  const Value counts = mask ? b.reduce(Fn::add, b.cast(b.equal(mask, 1), DType::i32), {1}, false)
                            : b.broadcast_to(b.scalar(0, DType::i32), {words.shape()[0]});
  return {layer_norm(b, n, sum, weights(5, n.input(5)), weights(6, n.input(6))), counts, sum};
}

Values embed_layer_norm(Builder& b, OnnxNode& n) {
  n.waive("mask_index_type");  // It says only whether the counts are wanted.
  return embedded(b, n, [](size_t /*index*/, Value x) { return x; }, n.optional_input(8));
}

Values quantized_embed_layer_norm(Builder& b, OnnxNode& n) {
  const auto weights = [&](size_t index, Value codes) {
    return dequantize(b, codes, {n.input(index + 6), n.input(index + 11)});
  };
  return embedded(b, n, weights, {});
}

Values group_norm(Builder& b, OnnxNode& n) {
  const bool is_last = n.flag("channels_last", true);
  const Value x = is_last ? n.input(0) : channels_last(b, n.input(0));
  const auto groups = n.attr<int64_t>("groups");
  require(x.rank() >= 3 && groups > 0, "{} is not an image with {} groups of channels", x.type(), groups);
  const Value grouped =
      b.reshape(x, {x.shape().front(), element_count(spatial_shape(x)), groups, x.shape().back() / groups});
  const Value normal = b.reshape(standardize(b, grouped, {1, 3}, n.number("epsilon", 1e-5F)), x.shape());
  Value y = b.add(b.mul(normal, b.cast(n.input(1), x.dtype())), b.cast(n.input(2), x.dtype()));
  if (n.flag("activation")) y = b.mul(y, b.apply(Fn::sigmoid, {y}));
  return {is_last ? y : channels_first(b, y)};
}

constexpr auto rows = std::to_array<OnnxOp>({
    {"com.microsoft.BiasAdd",
     [](Builder& b, OnnxNode& n) -> Values { return {b.add(b.add(n.input(0), n.input(1)), n.input(2))}; }},
    {"com.microsoft.BiasGelu", biased_gelu<false>},
    {"com.microsoft.BiasSplitGelu", split_gelu},
    {"com.microsoft.EmbedLayerNormalization", embed_layer_norm},
    {"com.microsoft.FastGelu", biased_gelu<true>},
    {"com.microsoft.FusedConv", fused_conv},
    {"com.microsoft.FusedGemm", fused_gemm},
    {"com.microsoft.FusedMatMul", fused_matmul},
    {"com.microsoft.Gelu", biased_gelu<false>},
    {"com.microsoft.GemmFastGelu",
     [](Builder& b, OnnxNode& n) -> Values {
       return {gelu(b, plus(b, b.matmul(n.input(0), n.input(1)), n.optional_input(2)), true)};
     }},
    {"com.microsoft.GroupNorm", group_norm},
    {"com.microsoft.NhwcConv", channels_last_conv},
    {"com.microsoft.NhwcMaxPool", channels_last_max_pool},
    {"com.microsoft.QEmbedLayerNormalization", quantized_embed_layer_norm},
    {"com.microsoft.QuickGelu", quick_gelu},
    {"com.microsoft.SkipLayerNormalization", skip_layer_norm<true>},
    {"com.microsoft.SkipSimplifiedLayerNormalization", skip_layer_norm<false>},
    {"com.microsoft.TransposeMatMul", fused_matmul},
});

}  // namespace

OnnxOps microsoft_ops() { return rows; }

}  // namespace ingot::onnx
