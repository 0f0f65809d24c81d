// The standard's quantized ops.
#include "import/onnx/rows/quantized.hpp"

#include <algorithm>

#include "base/coded.hpp"
#include "import/onnx/coded.hpp"
#include "import/onnx/rows/windows.hpp"
#include "import/onnx/table.hpp"
#include "import/onnx/tensors.hpp"

namespace ingot::onnx {
namespace {

std::optional<DType> named_type(OnnxNode& n, Name attribute) {
  const int64_t code = n.integer(attribute, 0);
  return code == 0 ? std::nullopt : std::optional(dtype_from_code(code));
}

/// `x` is scaled already.
Value rounded_to(Builder& b, Value x, Value zero_point, DType to, bool saturates = true) {
  if (is_integer(to)) return quantize_scaled(b, x, zero_point, to);
  if (!is_coded_integer(to)) {
    require(is_coded(to) || to == DType::f8e4m3, "numbers cannot be quantized to {}", to);
    return encoded(b, quantize_scaled(b, x, zero_point, x.dtype()), to, {.saturates = saturates});
  }
  const auto [low, high] = std::ranges::minmax(coded_values(to));
  const Bounds range{static_cast<int64_t>(low), static_cast<int64_t>(high)};
  return encoded(b, quantize_scaled(b, x, zero_point, DType::i8, range), to);
}

Values quantize_linear(Builder& b, OnnxNode& n) {
  const Value x = n.input(0);
  const Value zero_point = n.optional_input(2);
  const DType to = named_type(n, "output_dtype").value_or(zero_point ? zero_point.dtype() : DType::u8);
  require(!zero_point || zero_point.dtype() == to, "its zero point does not have its output type, {}", to);
  const auto spread_out = [&](Value parameter) {
    return spread(b, decoded(b, parameter), x.shape(), n.integer("axis", 1), n.integer("block_size", 0));
  };
  const DType precision = named_type(n, "precision").value_or(x.dtype() == DType::f64 ? DType::f64 : DType::f32);
  const Value scaled = b.div(b.cast(x, precision), b.cast(spread_out(n.input(1)), precision));
  return {rounded_to(b, scaled, spread_out(zero_point), to, n.flag("saturate", true))};
}

Values dequantize_linear(Builder& b, OnnxNode& n) {
  const Value codes = decoded(b, n.input(0));
  const Value given = decoded(b, n.input(1));
  const DType to = named_type(n, "output_dtype").value_or(given.dtype());
  const Quantization by{b.cast(given, to == given.dtype() ? to : DType::f32), decoded(b, n.optional_input(2))};
  return {b.cast(dequantize_along(b, codes, by, n.integer("axis", 1), n.integer("block_size", 0)), to)};
}

Values dynamic_quantize(Builder& b, OnnxNode& n) {
  const Quantization by = covering_quantization(b, n.input(0));
  return {quantize(b, n.input(0), by, DType::u8), by.scale, by.zero_point};
}

Values integer_product(Builder& b, OnnxNode& n) {
  return {widening_matmul(b, {n.input(0), for_rows(b, n.optional_input(2))},
                          {n.input(1), for_columns(b, n.optional_input(3))})};
}

/// One factor takes the sums to the scale of the output.
Value requantized(Builder& b, Value sums, Value left_scale, Value right_scale, const Quantization& output) {
  const auto wide = [&](Value x) { return b.cast(x, DType::f32); };
  const Value factor = b.div(b.mul(wide(left_scale), wide(right_scale)), wide(output.scale));
  require(bool(output.zero_point), "it lacks the zero point of its output");
  return rounded_to(b, b.mul(wide(sums), factor), decoded(b, output.zero_point), output.zero_point.dtype());
}

Values quantized_product(Builder& b, OnnxNode& n) {
  const Codes left{decoded(b, n.input(0)), for_rows(b, decoded(b, n.optional_input(2)))};
  const Codes right{decoded(b, n.input(3)), for_columns(b, decoded(b, n.optional_input(5)))};
  const auto centred = [&](const Codes& x) { return dequantize(b, x.codes, {b.scalar(1, DType::f32), x.zero_point}); };
  const bool are_integers = is_integer(left.codes.dtype()) && is_integer(right.codes.dtype());
  const Value sums = are_integers ? widening_matmul(b, left, right) : b.matmul(centred(left), centred(right));
  return {requantized(b, sums, for_rows(b, n.input(1)), for_columns(b, n.input(4)),
                      {for_rows(b, n.input(6)), for_rows(b, n.input(7))})};
}

/// `x` has its channels last, and so does the result.
Value convolution_sums(Builder& b, OnnxNode& n, const Codes& x, const Codes& weights) {
  const Value filter = filter_of(b, n, weights.codes);
  return widening_convolution(b, convolution_of(n, x.codes, filter), x, {filter, weights.zero_point});
}

Values integer_conv(Builder& b, OnnxNode& n) {
  const Codes x{channels_last(b, n.input(0)), n.optional_input(2)};
  return {channels_first(b, convolution_sums(b, n, x, {n.input(1), n.optional_input(3)}))};
}

Values quantized_conv(Builder& b, OnnxNode& n) {
  const bool is_last = n.flag("channels_last");
  const Quantization input = per_tensor(b, n, 1);
  const Codes x{is_last ? n.input(0) : channels_last(b, n.input(0)), input.zero_point};
  Value sums = convolution_sums(b, n, x, {n.input(3), n.optional_input(5)});
  if (const Value bias = n.optional_input(8)) sums = b.add(sums, bias);
  const Value y = requantized(b, sums, input.scale, spread(b, n.input(4), sums.shape(), -1), per_tensor(b, n, 6));
  return {is_last ? y : channels_first(b, y)};
}

/// From ONNX Runtime. Without a scale for the output, that is a float.
Values quantized_gemm(Builder& b, OnnxNode& n) {
  const auto matrix = [&](size_t index, Name transposed) {
    return b.transpose(n.input(index), n.flag(transposed) ? Ints{1, 0} : Ints{0, 1});
  };
  const Quantization left = per_tensor(b, n, 1);
  Value sums = widening_matmul(b, {matrix(0, "transA"), left.zero_point},
                               {matrix(3, "transB"), for_columns(b, n.optional_input(5))});
  if (const Value addend = n.optional_input(6)) sums = b.add(sums, addend);
  const Value left_scale = b.mul(left.scale, n.number("alpha", 1));
  if (!n.optional_input(7)) return {scaled_sums(b, sums, left_scale, n.input(4))};
  return {requantized(b, sums, left_scale, for_columns(b, n.input(4)), per_tensor(b, n, 7))};
}

constexpr auto rows = std::to_array<OnnxOp>({
    {"ConvInteger", integer_conv},
    {"DequantizeLinear", dequantize_linear},
    {"DynamicQuantizeLinear", dynamic_quantize},
    {"MatMulInteger", integer_product},
    {"QLinearConv", quantized_conv},
    {"QLinearMatMul", quantized_product},
    {"QuantizeLinear", quantize_linear},
    {"com.microsoft.DequantizeLinear", dequantize_linear},
    {"com.microsoft.QGemm", quantized_gemm},
    {"com.microsoft.QLinearConv", quantized_conv},
    {"com.microsoft.QuantizeLinear", quantize_linear},
});

}  // namespace

Quantization per_tensor(Builder& b, OnnxNode& n, size_t index) {
  const Value zero_point = n.optional_input(index + 1);
  return {b.reshape(n.input(index), {}), zero_point ? b.reshape(zero_point, {}) : Value()};
}

Value for_columns(Builder& b, Value parameter) {
  return parameter && element_count(parameter.shape()) == 1 ? b.reshape(parameter, {}) : parameter;
}

Value for_rows(Builder& b, Value parameter) {
  parameter = for_columns(b, parameter);
  return parameter && parameter.rank() == 1 ? b.unsqueeze(parameter, {1}) : parameter;
}

Value scaled_sums(Builder& b, Value sums, Value left_scale, Value right_scale) {
  const auto wide = [&](Value x) { return b.cast(for_columns(b, x), DType::f32); };
  return b.mul(b.cast(sums, DType::f32), b.mul(wide(left_scale), wide(right_scale)));
}

Value dynamically_quantized_matmul(Builder& b, Value x, Value weights, const Quantization& by) {
  const Quantization own = covering_quantization(b, x);
  const Codes left{quantize(b, x, own, DType::u8), own.zero_point};
  return scaled_sums(b, widening_matmul(b, left, {weights, for_columns(b, by.zero_point)}), own.scale, by.scale);
}

Value folded_apart(Builder& b, const Values& operands, const std::function<Value(Builder&, const Values&)>& work) {
  if (std::ranges::all_of(operands, [](Value x) { return !x || constant_of(x); })) {
    Graph scratch;
    Builder inner(scratch);
    if (const Tensor* result = constant_of(work(inner, operands))) return b.constant(*result);
  }
  return work(b, operands);
}

OnnxOps quantized_ops() { return rows; }

}  // namespace ingot::onnx
