// Products of 8-bit operands. Integer sums are exact. The scales here are powers of two, so that what follows them is
// exact as well, however a backend contracts its arithmetic.
#include <cmath>

#include "backend/layers.hpp"
#include "ops/activations.hpp"
#include "ops/matmul.hpp"
#include "ops/spatial.hpp"
#include "ops/window.hpp"

namespace ingot::test {
namespace {

Interval range_of(DType dtype) {
  if (dtype == DType::f8e4m3) return {-4, 4};
  return dtype == DType::u8 ? Interval{0, 255} : Interval{-128, 127};
}

DType weights_for(DType activations) { return activations == DType::f8e4m3 ? activations : DType::i8; }

Value narrow_input(Case& t, Shape shape, DType dtype) { return t.input(std::move(shape), dtype, range_of(dtype)); }
Value narrow_weight(Case& t, const Ints& shape, DType dtype) { return t.weight(shape, dtype, range_of(dtype)); }

Value widening_product(Case& t, Value left, Value right) { return t.b.emit(MatMul{.widens = true}, {left, right}); }

Value widening_convolution(Case& t, Value x, Value filter, int64_t groups, const WindowOptions& window) {
  Graph unused;
  Builder b(unused);
  const auto in_floats = [&](Value value) { return b.parameter({DType::f32, value.shape()}); };
  Conv conv = *convolution(b, in_floats(x), in_floats(filter), groups, window).made_by<Conv>();
  conv.widens = true;
  return t.b.emit(conv, {x, filter});
}

Value quantized(Case& t, Value x, DType dtype) {
  if (dtype == DType::f8e4m3) return t.b.cast(x, dtype);
  return t.b.cast(t.b.clamp(t.b.apply(Fn::round, {x}), range_of(dtype).low, range_of(dtype).high), dtype);
}

/// Scales for each channel that bring integer sums of `depth` products to about 100, and a bias.
Value scaled(Case& t, Value sums, int64_t depth) {
  const int64_t channels = sums.shape().back().value();
  std::vector<float> scales;
  for (int64_t i = 0; i < channels; ++i) {
    scales.push_back(std::ldexp(1.0F, -6 - static_cast<int>(i % 2) - std::ilogb(static_cast<double>(depth)) / 2));
  }
  const Value bias = t.b.cast(t.weight({channels}, DType::i32, {-20, 20}), DType::f32);
  return t.b.add(t.b.mul(t.b.cast(sums, DType::f32), t.b.constant(Tensor::of<float>({channels}, scales))), bias);
}

/// The sums themselves, and a whole quantized layer with a residual. Float sums round, so they are not quantized again.
void expect_layers(Case& t, DType dtype, int64_t depth, const std::function<Value()>& make_sums) {
  const Value sums = make_sums();
  const Value residual = t.b.cast(narrow_input(t, sums.shape(), dtype), DType::f32);
  Value layer = relu(t.b, t.b.add(scaled(t, make_sums(), depth), t.b.mul(t.b.sub(residual, 3), 0.25)));
  if (dtype != DType::f8e4m3) layer = quantized(t, t.b.sub(layer, 7), dtype);
  EXPECT_EQ(t.matches_reference({sums, layer}).step_count(), 2);
}

template <DType dtype>
void convolution_layers(Case& t, const ConvolutionRow& row) {
  Shape shape = row.image;
  shape.insert(shape.begin(), t.symbol("batch", {0, 2}));
  const Value x = narrow_input(t, shape, dtype);
  expect_layers(t, dtype, element_count(row.filter) / row.filter.front(), [&] {
    return widening_convolution(t, x, narrow_weight(t, row.filter, weights_for(dtype)), row.groups, row.window);
  });
}

const std::vector<ConvolutionRow> convolutions = {
    {"1x1", {13, 11, 64}, {144, 1, 1, 64}},
    {"strided_1x1", {9, 9, 128}, {32, 1, 1, 128}, {.strides = {2, 2}}},
    {"3x3", {9, 8, 32}, {64, 3, 3, 32}, same},
    {"odd_channels", {7, 9, 19}, {21, 3, 3, 19}, halving},
    {"stem", {20, 20, 3}, {32, 7, 7, 3}, {.strides = {2, 2}, .before = {3, 3}, .after = {3, 3}}},
    {"dilated", {9, 9, 16}, {16, 3, 3, 16}, {.dilations = {2, 3}, .padding = Padding::same_upper}},
    {"deep", {3, 3, 384}, {64, 3, 3, 384}, same},
    {"two_groups", {7, 7, 64}, {64, 3, 3, 32}, same, 2},
    {"odd_groups", {7, 7, 15}, {21, 3, 3, 5}, same, 3},
    {"depthwise", {12, 13, 48}, {48, 3, 3, 1}, same, 48},
    {"depthwise_strided", {11, 20, 21}, {21, 5, 5, 1}, halving, 21},
    {"depthwise_doubling", {6, 6, 12}, {24, 3, 3, 1}, same, 12},
    {"1d", {50, 24}, {40, 5, 24}, {.strides = {2}, .padding = Padding::same_lower}},
};

struct ProductRow {
  std::string name;
  Ints left;
  Ints right;
  bool right_is_input = false;
  bool right_is_transposed = false;
};

template <DType dtype>
void product_layers(Case& t, const ProductRow& row) {
  const Value left = narrow_input(t, to_shape(row.left), dtype);
  expect_layers(t, dtype, row.left.back(), [&] {
    const Value right = row.right_is_input ? narrow_input(t, to_shape(row.right), weights_for(dtype))
                                           : narrow_weight(t, row.right, weights_for(dtype));
    const auto last = static_cast<int64_t>(right.rank()) - 1;
    return widening_product(t, left, row.right_is_transposed ? t.b.move_axis(right, last, last - 1) : right);
  });
}

const std::vector<ProductRow> products = {
    {"whole_tiles", {128, 128}, {128, 64}},
    {"odd_sizes", {67, 37}, {37, 19}},
    {"one_row", {1, 512}, {512, 101}},
    {"one_column", {50, 64}, {64, 1}},
    {"depth_of_one", {20, 1}, {1, 24}},
    {"shared_right", {3, 20, 48}, {1, 48, 32}},
    {"two_inputs", {3, 20, 32}, {3, 32, 21}, true},
    {"two_inputs_transposed", {2, 3, 20, 18}, {2, 3, 25, 18}, true, true},
};

template <DType dtype>
bool add_layers(const std::string& type) {
  return add_cases("widening_conv_" + type, convolutions, convolution_layers<dtype>) &&
         add_cases("widening_matmul_" + type, products, product_layers<dtype>);
}

[[maybe_unused]] const bool added =
    add_layers<DType::u8>("uint8") && add_layers<DType::i8>("int8") && add_layers<DType::f8e4m3>("float8");

BACKEND_TEST(widening_sums_of_the_largest_bytes_do_not_saturate) {
  Values sums;
  for (const Interval weights : {Interval{-128, -128}, Interval{127, 127}}) {
    const Value right = t.weight({64, 32}, DType::i8, weights);
    sums.push_back(widening_product(t, t.input({16, 64}, DType::u8, {255, 255}), right));
    sums.push_back(widening_product(t, t.input({16, 64}, DType::i8, {-128, -128}), right));
  }
  t.matches_reference(sums);
}

BACKEND_TEST(widening_layers_pass_bytes_through_a_pool) {
  const auto layer = [&](Value x, const Ints& filter) {
    const Value sums = widening_convolution(t, x, narrow_weight(t, filter, DType::i8), 1, same);
    return scaled(t, sums, element_count(filter) / filter.front());
  };
  const Value x = narrow_input(t, {t.symbol("batch", {1, 2}), 12, 12, 16}, DType::i8);
  const Value first = quantized(t, relu(t.b, layer(x, {32, 3, 3, 16})), DType::u8);
  const Value second = quantized(t, layer(max_pool(t.b, first, {3, 3}, halving), {24, 1, 1, 32}), DType::i8);
  EXPECT_EQ(t.matches_reference(max_pool(t.b, second, {2, 2}, same)).step_count(), 4);
}

BACKEND_TEST(widening_layers_run_in_groups) {
  const auto layer = [&](Value x, const Ints& filter, const WindowOptions& window = same) {
    const Value sums = widening_convolution(t, x, narrow_weight(t, filter, DType::i8), 1, window);
    return scaled(t, sums, element_count(filter) / filter.front());
  };
  const Value image = quantized(t, t.input({t.symbol("batch", {2}), 40, 44, 3}, DType::f32, {-140, 140}), DType::i8);
  t.tune_for("batch", 1024);
  const Value x = max_pool(t.b, quantized(t, layer(image, {64, 7, 7, 3}, halving), DType::u8), {3, 3}, halving);
  const Value wide = quantized(t, layer(x, {208, 1, 1, 64}), DType::i8);
  t.matches_reference({quantized(t, layer(wide, {64, 1, 1, 208}), DType::u8), wide});
}

BACKEND_TEST(widening_operands_are_quantized_to_the_nearest_even) {
  std::vector<float> numbers = {NAN, INFINITY, -INFINITY, 1e10F, -1e10F, 464, 0x1p-10F, 0x3p-10F};
  for (int i = -1100; i <= 1100; ++i) numbers.insert(numbers.end(), {i / 4.0F, i / 4096.0F});
  const Value x = t.input_holding(Tensor::of<float>({std::ssize(numbers)}, numbers));
  t.matches_reference({quantized(t, x, DType::u8), quantized(t, x, DType::i8), quantized(t, x, DType::f8e4m3)});
}

BACKEND_TEST(widening_float8_sums_are_quantized_again) {
  // Sums of small whole numbers are exact.
  const auto whole = [&](const Ints& shape) { return t.random_tensor(shape, DType::i32, {-3, 3}).cast(DType::f8e4m3); };
  const Value sums = widening_product(t, t.input_holding(whole({70, 64})), t.b.constant(whole({64, 48})));
  t.matches_reference(quantized(t, t.b.mul(sums, 8), DType::f8e4m3));
}

}  // namespace
}  // namespace ingot::test
