// The ops that ONNX Runtime's quantizer writes.
#include "import/onnx/coded.hpp"
#include "import/onnx/rows/quantized.hpp"
#include "import/onnx/rows/windows.hpp"
#include "import/onnx/table.hpp"
#include "ops/activations.hpp"
#include "ops/block_weights.hpp"
#include "ops/expr.hpp"

namespace ingot::onnx {
namespace {

/// Input `index`, which its scale and zero point follow.
Value real_input(Builder& b, OnnxNode& n, size_t index) {
  return dequantize(b, n.input(index), per_tensor(b, n, index + 1));
}

template <Fn fn>
Values binary(Builder& b, OnnxNode& n) {
  const Value y = b.apply(fn, {real_input(b, n, 0), real_input(b, n, 3)});
  return {quantize(b, y, per_tensor(b, n, 6), n.input(0).dtype())};
}

template <Value (*function)(Builder&, OnnxNode&, Value)>
Values unary(Builder& b, OnnxNode& n) {
  return {quantize(b, function(b, n, real_input(b, n, 0)), per_tensor(b, n, 3), n.input(0).dtype())};
}

Value sigmoid(Builder& b, OnnxNode& /*n*/, Value x) { return b.apply(Fn::sigmoid, {x}); }

Value leaky(Builder& b, OnnxNode& n, Value x) { return leaky_relu(b, x, n.number("alpha", 0.01F)); }

/// Before opset 13, `axis` and all the axes after it count as one.
Value softmax(Builder& b, OnnxNode& n, Value x) {
  const int64_t axis = normalized_axis(n.integer("axis", -1), x.rank());
  if (n.attr<int64_t>("opset") >= 13) return b.softmax(x, axis);
  const std::span sizes(x.shape());
  const Value rows = b.reshape(x, {element_count(sizes.first(axis)), element_count(sizes.subspan(axis))});
  return b.reshape(b.softmax(rows, 1), x.shape());
}

Value average(Builder& b, OnnxNode& n, Value x) {
  const bool is_last = n.flag("channels_last");
  const Value y = average_pool(b, is_last ? x : channels_last(b, x), n.attr<Ints>("kernel_shape"), pool_options(n),
                               n.flag("count_include_pad"));
  return is_last ? y : channels_first(b, y);
}

Value global_average(Builder& b, OnnxNode& n, Value x) {
  Ints axes = first_integers(spatial_shape(x).size());
  for (int64_t& axis : axes) axis += n.flag("channels_last") ? 1 : 2;
  return b.mean(x, axes, true);
}

Values concat(Builder& b, OnnxNode& n) {
  const Quantization output = per_tensor(b, n, 0);
  Values parts;
  for (size_t index = 2; index < n.input_count(); index += 3) {
    parts.push_back(quantize(b, real_input(b, n, index), output, n.input(index).dtype()));
  }
  return {b.concat(parts, n.attr<int64_t>("axis"))};
}

Values where(Builder& b, OnnxNode& n) {
  const Value y = b.select(n.input(0), real_input(b, n, 1), real_input(b, n, 4));
  return {quantize(b, y, per_tensor(b, n, 7), n.input(1).dtype())};
}

Values biased(Builder& b, Value y, Value bias, DType dtype) {
  return {bias ? b.add(b.cast(y, dtype), bias) : b.cast(y, dtype)};
}

Values integer_product_to_float(Builder& b, OnnxNode& n) {
  const Value sums = widening_matmul(b, {n.input(0), for_rows(b, n.optional_input(4))},
                                     {n.input(1), for_columns(b, n.optional_input(5))});
  return biased(b, scaled_sums(b, sums, n.input(2), n.input(3)), n.optional_input(6), n.input(2).dtype());
}

Values dynamic_product(Builder& b, OnnxNode& n) {
  const Value y = dynamically_quantized_matmul(b, n.input(0), n.input(1), {n.input(2), n.optional_input(3)});
  return biased(b, y, n.optional_input(4), DType::f32);
}

/// The first `count` codes along the last axis, which each byte holds several of, low bits first.
Value unpacked(Builder& b, Value bytes, int64_t bits, const Dim& count) {
  if (bits != 2 && bits != 4 && bits != 8) OnnxNode::refuse(format("bits = {}", bits));
  require(bytes.dtype() == DType::u8 && bytes.rank() > 0, "{} does not hold packed codes", bytes.type());
  Values parts;
  for (int64_t shift = 0; shift < 8; shift += bits) {
    parts.push_back(Expr(b, bytes) >> static_cast<double>(shift) & ((1 << bits) - 1));
  }
  Shape shape = bytes.shape();
  shape.back() = shape.back() * std::ssize(parts);
  return b.narrow(b.reshape(b.stack(parts, -1), shape), -1, 0, count);
}

/// Without zero points, the middle code stands for 0.
Value middle_code(Builder& b, int64_t bits) { return b.scalar(1 << (bits - 1), DType::u8); }

/// Nothing unless they are in the usual form: constant, in whole blocks in order, with whole zero points.
Value weights_in_blocks(Builder& b, OnnxNode& n, const Ints& grid, int64_t depth, int64_t bits) {
  const Tensor* codes = constant_of(n.input(1));
  const Tensor* scales = constant_of(n.input(2));
  const Value given = n.optional_input(3);
  if (!codes || !scales || n.optional_input(4) || (given && given.dtype() != DType::u8) ||
      scales->size() != element_count(grid) || codes->size() % grid[0] != 0)
    return {};
  Tensor zero_points(DType::u8, grid);
  std::fill_n(zero_points.data<std::uint8_t>(), zero_points.size(), 1 << (bits - 1));
  if (given) {
    const Value whole = folded_apart(b, {given}, [&](Builder& inner, const Values& packed) {
      return unpacked(inner, inner.reshape(packed[0], {grid[0], -1}), bits, grid[1]);
    });
    if (!constant_of(whole)) return {};
    zero_points = *constant_of(whole);
  }
  const BlockWeights weights{codes->reshaped({grid[0], codes->size() / grid[0]}), zero_points, scales->reshaped(grid),
                             bits, std::max<int64_t>(static_cast<int64_t>(n.input(0).rank()), 2)};
  return weights.is_well_formed() && weights.depth() == depth ? b.emit(weights, {}) : Value();
}

Values few_bit_product(Builder& b, OnnxNode& n) {
  const auto depth = n.attr<int64_t>("K");
  const auto columns = n.attr<int64_t>("N");
  const auto block = n.attr<int64_t>("block_size");
  const int64_t bits = n.integer("bits", 4);
  require(depth > 0 && columns > 0 && block > 0, "its K, N and block_size must be positive");
  require(bits == 2 || bits == 4 || bits == 8, "its codes have {} bits, and must have 2, 4 or 8", bits);
  n.waive("accuracy_level");  // It allows coarser arithmetic, and does not ask for it.
  if (n.flag("weight_prepacked")) OnnxNode::refuse("weight_prepacked = 1");
  const Dim blocks = ceil_div(depth, block);
  if (const Value kept = depth % block == 0 ? weights_in_blocks(b, n, {columns, depth / block}, depth, bits) : Value())
    return biased(b, b.matmul(n.input(0), kept), n.optional_input(5), kept.dtype());
  const Values stored = {n.input(1), n.input(2), n.optional_input(3), n.optional_input(4)};
  const Value weights = folded_apart(b, stored, [&](Builder& inner, const Values& given) {
    const auto rows = [&](Value x) { return inner.reshape(x, {columns, -1}); };
    const Value codes = unpacked(inner, rows(given[0]), bits, depth);
    Quantization by{rows(given[1]), given[2] ? rows(given[2]) : middle_code(inner, bits)};
    if (given[2] && given[2].dtype() == DType::u8) by.zero_point = unpacked(inner, by.zero_point, bits, blocks);
    if (!given[3]) return inner.transpose(dequantize_along(inner, codes, by, 1, block), {1, 0});
    const auto by_group = [&](Value x) { return x.rank() == 0 ? x : inner.gather(x, given[3], 1); };
    return inner.transpose(dequantize(inner, codes, {by_group(by.scale), by_group(by.zero_point)}), {1, 0});
  });
  return biased(b, b.matmul(n.input(0), weights), n.optional_input(5), weights.dtype());
}

/// What the codes of bitsandbytes stand for: a 4-bit float, or the quantiles of a normal distribution.
Tensor four_bit_levels(int64_t kind) {
  if (kind == 1) {
    return Tensor::of<float>(
        {16}, {-1.0F, -0.6961928F, -0.52507305F, -0.39491749F, -0.28444138F, -0.18477343F, -0.09105004F, 0.0F,
               0.0795803F, 0.1609302F, 0.2461123F, 0.33791524F, 0.44070983F, 0.562617F, 0.72295684F, 1.0F});
  }
  if (kind != 0) OnnxNode::refuse(format("quant_type = {}", kind));
  std::vector<float> levels;
  for (const float sign : {1.0F, -1.0F}) {
    for (const float twelfths : {0.0F, 0.0625F, 8.0F, 12.0F, 4.0F, 6.0F, 2.0F, 3.0F})
      levels.push_back(sign * twelfths / 12);
  }
  return Tensor::of({16}, levels);
}

Values four_bit_float_product(Builder& b, OnnxNode& n) {
  const Shape shape = {n.attr<int64_t>("N"), n.attr<int64_t>("K")};
  const Tensor levels = four_bit_levels(n.attr<int64_t>("quant_type"));
  n.waive("training_mode");
  const Value weights = folded_apart(b, {n.input(1), n.input(2)}, [&](Builder& inner, const Values& given) {
    // Here the high bits come first.
    const Value pairs = inner.reverse(unpacked(inner, inner.reshape(given[0], {-1, 1}), 4, 2), {1});
    const Value codes = inner.narrow(inner.reshape(pairs, {-1}), 0, 0, element_count(shape));
    const Value values = inner.gather(inner.constant(levels), inner.cast(codes, DType::i32), 0);
    const Value matrix =
        inner.reshape(dequantize_along(inner, values, {given[1]}, 0, n.attr<int64_t>("block_size")), shape);
    return n.flag("transB", true) ? inner.transpose(matrix, {1, 0}) : matrix;
  });
  return {b.matmul(n.input(0), weights)};
}

Values gather_blocks(Builder& b, OnnxNode& n) {
  const Value data = n.input(0);
  const int64_t bits = n.integer("bits", 4);
  require(n.input(2).rank() == data.rank(), "the scales {} do not fit {}", n.input(2).type(), data.type());
  const int64_t axis = normalized_axis(n.integer("gather_axis", 0), data.rank());
  const int64_t blocked = normalized_axis(n.integer("quantize_axis", 1), data.rank());
  const int64_t block = n.integer("block_size", 128);
  const Value places = b.wrap_negative(n.input(1), data.shape()[axis]);
  // Where it can, it looks up first, so that the table stays small.
  const auto taken = [&](Value x) { return x && axis != blocked ? b.gather(x, places, axis) : x; };
  Value codes = decoded(b, taken(data));
  Quantization by{taken(n.input(2)), decoded(b, taken(n.optional_input(3)))};
  if (data.dtype() == DType::u8) {
    require(blocked != axis && blocked + 1 == std::ssize(data.shape()), "packed codes must lie along the last axis");
    codes = unpacked(b, codes, bits, codes.shape().back() * 8 / bits);
    by.zero_point = by.zero_point ? unpacked(b, by.zero_point, bits, by.scale.shape().back()) : middle_code(b, bits);
  }
  const Value y = dequantize_along(b, codes, by, blocked > axis ? blocked - std::ssize(data.shape()) : blocked, block);
  return {axis == blocked ? b.gather(y, places, axis) : y};
}

constexpr auto rows = std::to_array<OnnxOp>({
    {"com.microsoft.DynamicQuantizeMatMul", dynamic_product},
    {"com.microsoft.GatherBlockQuantized", gather_blocks},
    {"com.microsoft.MatMulBnb4", four_bit_float_product},
    {"com.microsoft.MatMulIntegerToFloat", integer_product_to_float},
    {"com.microsoft.MatMulNBits", few_bit_product},
    {"com.microsoft.QLinearAdd", binary<Fn::add>},
    {"com.microsoft.QLinearAveragePool", unary<average>},
    {"com.microsoft.QLinearConcat", concat},
    {"com.microsoft.QLinearGlobalAveragePool", unary<global_average>},
    {"com.microsoft.QLinearLeakyRelu", unary<leaky>},
    {"com.microsoft.QLinearMul", binary<Fn::mul>},
    {"com.microsoft.QLinearSigmoid", unary<sigmoid>},
    {"com.microsoft.QLinearSoftmax", unary<softmax>},
    {"com.microsoft.QLinearWhere", where},
});

}  // namespace

OnnxOps microsoft_quantized_ops() { return rows; }

}  // namespace ingot::onnx
