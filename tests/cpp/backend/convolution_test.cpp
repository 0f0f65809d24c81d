#include "backend/layers.hpp"
#include "ops/activations.hpp"

namespace ingot::test {
namespace {

void with_bias_and_relu(Case& t, const ConvolutionRow& row) {
  Shape shape = row.image;
  shape.insert(shape.begin(), t.symbol("batch", {0, 1, 3}));
  const Value x = t.input(shape);
  const Value weights = filter(t, row.filter);
  const Value y = row.transposed_output.empty()
                      ? convolution(t.b, x, weights, row.groups, row.window)
                      : transposed_convolution(t.b, x, weights, row.groups, row.window, row.transposed_output);
  // The phases of a transposed convolution are computed side by side, and interleaved with the epilogue.
  const bool interleaves = !row.transposed_output.empty() && row.groups == 1 && element_count(row.window.strides) > 1 &&
                           element_count(row.window.dilations) == 1;
  EXPECT_EQ(t.matches_reference(relu(t.b, biased(t, y))).step_count(), interleaves ? 2 : 1);
}

std::vector<ConvolutionRow> channel_counts() {
  std::vector<ConvolutionRow> rows;
  for (const auto& [in, out] : std::vector<std::pair<int64_t, int64_t>>{
           {1, 16}, {3, 24}, {16, 1}, {16, 100}, {24, 3}, {24, 64}, {64, 64}, {64, 256}, {100, 24}, {256, 16}}) {
    rows.push_back({format("1x1_from_{}_to_{}", in, out), {13, 11, in}, {out, 1, 1, in}});
    rows.push_back({format("3x3_from_{}_to_{}", in, out), {9, 8, in}, {out, 3, 3, in}, same});
  }
  for (const int64_t channels : {3, 16, 24, 100, 256}) {
    rows.push_back({format("depthwise_{}", channels), {12, 13, channels}, {channels, 3, 3, 1}, same, channels});
  }
  return rows;
}
[[maybe_unused]] const bool channels_added = add_cases("conv", channel_counts(), with_bias_and_relu);

[[maybe_unused]] const bool windows_added = add_cases<ConvolutionRow>(
    "conv",
    {{"stem", {32, 32, 3}, {64, 7, 7, 3}, {.strides = {2, 2}, .before = {3, 3}, .after = {3, 3}}},
     {"valid", {10, 12, 16}, {24, 3, 3, 16}},
     {"one_channel_to_one", {20, 20, 1}, {1, 5, 5, 1}, same},
     {"strided", {14, 15, 64}, {64, 3, 3, 64}, halving},
     {"strided_1x1", {14, 14, 64}, {256, 1, 1, 64}, {.strides = {2, 2}}},
     {"uneven_strides", {17, 19, 16}, {16, 2, 4, 16}, {.strides = {3, 2}}},
     {"patches", {32, 32, 3}, {64, 8, 8, 3}, {.strides = {8, 8}}},
     {"dilated", {15, 15, 24}, {16, 3, 3, 24}, {.dilations = {2, 3}, .padding = Padding::same_upper}},
     {"mostly_padding", {13, 17, 64}, {80, 3, 3, 64}, {.dilations = {6, 12}, .padding = Padding::same_upper}},
     {"mostly_padding_deep", {7, 9, 704}, {72, 3, 3, 704}, {.dilations = {1, 12}, .padding = Padding::same_upper}},
     {"mostly_padding_groups",
      {30, 128},
      {48, 4, 64},
      {.strides = {2}, .dilations = {9}, .before = {27}, .after = {5}},
      2},
     {"asymmetric_padding", {9, 9, 16}, {24, 3, 3, 16}, {.before = {2, 0}, .after = {0, 1}}},
     {"padding_beyond_the_window", {6, 6, 16}, {16, 3, 3, 16}, {.before = {4, 0}, .after = {0, 5}}},
     {"padded_1x1", {6, 7, 64}, {24, 1, 1, 64}, {.before = {1, 1}, .after = {1, 1}}},
     {"window_beyond_the_image", {2, 3, 16}, {16, 5, 5, 16}, same},
     {"row_window", {8, 17, 24}, {24, 1, 7, 24}, same},
     {"one_pixel", {1, 1, 256}, {100, 1, 1, 256}},
     {"deep_with_few_pixels", {4, 4, 512}, {64, 3, 3, 512}, same},
     {"many_pixels", {56, 56, 16}, {24, 1, 1, 16}},
     {"many_tiles", {30, 27, 40}, {80, 3, 3, 40}, same},
     {"few_deep_tiles", {14, 14, 128}, {72, 3, 3, 128}, {.before = {0, 2}, .after = {1, 0}}},
     {"to_five_channels", {9, 20, 12}, {5, 3, 5, 12}, same},
     {"groups_of_two_outputs", {8, 9, 96}, {6, 3, 3, 32}, same, 3},
     {"two_groups", {9, 9, 64}, {128, 3, 3, 32}, same, 2},
     {"narrow_groups", {9, 9, 32}, {32, 3, 3, 4}, halving, 8},
     {"groups_of_eight", {6, 11, 56}, {56, 3, 3, 8}, same, 7},
     {"odd_groups", {7, 7, 15}, {21, 1, 1, 5}, {}, 3},
     {"depthwise_strided", {15, 14, 96}, {96, 3, 3, 1}, halving, 96},
     {"depthwise_5x5", {9, 9, 40}, {40, 5, 5, 1}, same, 40},
     {"depthwise_dilated", {11, 11, 16}, {16, 3, 3, 1}, {.dilations = {2, 2}, .padding = Padding::same_upper}, 16},
     {"depthwise_doubling", {8, 8, 12}, {24, 3, 3, 1}, same, 12},
     {"1d", {100, 24}, {64, 5, 24}, {.strides = {2}, .padding = Padding::same_lower}},
     {"1d_causal", {50, 16}, {16, 3, 16}, {.dilations = {4}, .before = {8}, .after = {0}}},
     {"1d_depthwise", {40, 24}, {24, 7, 1}, same, 24},
     {"3d", {5, 6, 7, 16}, {24, 3, 3, 3, 16}, same},
     {"3d_strided", {6, 7, 8, 3}, {16, 2, 3, 3, 3}, {.strides = {2, 2, 1}}},
     {"4d", {3, 4, 4, 5, 2}, {3, 2, 2, 2, 2, 2}},
     {"transposed_2x2", {7, 6, 64}, {64, 2, 2, 24}, {.strides = {2, 2}}, 1, {14, 12}},
     {"transposed_3x3", {7, 6, 16}, {16, 3, 3, 16}, halving, 1, {14, 11}},
     {"transposed_4x4", {5, 5, 24}, {24, 4, 4, 3}, halving, 1, {10, 10}},
     {"transposed_with_gaps", {4, 4, 16}, {16, 2, 2, 16}, {.strides = {3, 3}}, 1, {13, 12}},
     {"transposed_dilated", {5, 5, 16}, {16, 3, 3, 8}, {.strides = {2, 2}, .dilations = {2, 2}}, 1, {13, 13}},
     {"transposed_groups", {5, 6, 32}, {32, 3, 3, 4}, halving, 4, {10, 12}},
     {"transposed_unit_stride", {6, 6, 16}, {16, 3, 3, 24}, {}, 1, {8, 8}},
     {"transposed_1d", {20, 16}, {16, 8, 3}, {.strides = {4}, .padding = Padding::same_upper}, 1, {80}}},
    with_bias_and_relu);

BACKEND_TEST(conv_of_any_image_size) {
  const Value x = t.input({1, t.symbol("height", {0, 1, 2, 16}), t.symbol("width", {1, 7, 20}), 16});
  t.matches_reference({convolution(t.b, x, filter(t, {24, 3, 3, 16}), 1, halving),
                       convolution(t.b, x, filter(t, {16, 5, 5, 1}), 16, halving)});
}

BACKEND_TEST(conv_with_a_filter_from_an_input) {
  const Value x = t.input({2, 8, 8, 16});
  t.matches_reference({convolution(t.b, x, t.input({24, 3, 3, 16}), 1, same),
                       convolution(t.b, x, t.b.transpose(t.input({3, 3, 1, 16}), {3, 0, 1, 2}), 16, same),
                       transposed_convolution(t.b, x, t.input({16, 2, 2, 8}), 1, {.strides = {2, 2}}, {16, 16})});
}

BACKEND_TEST(conv_of_other_types) {
  Values results;
  for (const DType dtype : {DType::f16, DType::bf16, DType::f64}) {
    const Value x = t.input({2, 7, 7, 16}, dtype);
    results.push_back(biased(t, convolution(t.b, x, filter(t, {24, 3, 3, 16}, dtype), 1, same)));
  }
  t.matches_reference(results);
}

BACKEND_TEST(conv_of_channels_first_data) {
  const Value x = t.b.move_axis(t.input({t.symbol("batch", {1, 2}), 3, 20, 20}), 1, 3);
  t.matches_reference(t.b.move_axis(convolution(t.b, x, filter(t, {16, 3, 3, 3}), 1, halving), 3, 1));
}

BACKEND_TEST(padding_and_batch_norm_fold_into_a_conv) {
  const Value x = t.b.pad(t.input({2, 12, 12, 16}), {0, 0, 0, 0}, {0, 1, 1, 0}, 0);
  const Value y = convolution(t.b, x, filter(t, {24, 3, 3, 16}), 1, {.strides = {2, 2}});
  const Moments statistics = {t.weight({24}), t.weight({24}, DType::f32, {0.5, 2})};
  const Value normalised = normalize(t.b, y, statistics, 1e-3, t.weight({24}), t.weight({24}));
  EXPECT_EQ(t.matches_reference(t.b.clamp(normalised, 0, 6)).step_count(), 1);
}

BACKEND_TEST(a_residual_block_is_one_step_for_each_conv) {
  const Value x = t.input({t.symbol("batch", {0, 1, 2}), 8, 8, 64});
  const auto layer = [&](Value in, const Ints& shape) {
    return biased(t, convolution(t.b, in, filter(t, shape), 1, same));
  };
  const Value inner = relu(t.b, layer(relu(t.b, layer(x, {16, 1, 1, 64})), {16, 3, 3, 16}));
  const Value block = relu(t.b, t.b.add(layer(inner, {256, 1, 1, 16}), layer(x, {256, 1, 1, 64})));
  EXPECT_EQ(t.matches_reference(block).step_count(), 4);
}

BACKEND_TEST(squeeze_and_excitation) {
  const Value x = t.input({t.symbol("batch", {1, 3}), 10, 10, 96});
  const Value features = biased(t, convolution(t.b, x, filter(t, {96, 3, 3, 1}), 96, same));
  const Value squeezed = relu(t.b, convolution(t.b, t.b.mean(features, {1, 2}, true), filter(t, {4, 1, 1, 96}), 1, {}));
  const Value gate = t.b.apply(Fn::sigmoid, {biased(t, convolution(t.b, squeezed, filter(t, {96, 1, 1, 4}), 1, {}))});
  t.matches_reference(convolution(t.b, t.b.mul(features, gate), filter(t, {24, 1, 1, 96}), 1, {}));
}

}  // namespace
}  // namespace ingot::test
