// Runs of layers that a GPU can take in one kernel, and products large enough for its blocks to walk over many tiles.
#include "backend/layers.hpp"
#include "ops/activations.hpp"

namespace ingot::test {
namespace {

Value layer(Case& t, Value x, int64_t outputs, int64_t size = 1, const WindowOptions& window = same,
            int64_t groups = 1) {
  const Value weights = filter(t, {outputs, size, size, x.shape().back().value() / groups});
  return biased(t, convolution(t.b, x, weights, groups, window));
}

/// Only what lies between products is stored in 16 bits, so the layers under test need one on either side.
Value framed_input(Case& t, const Shape& shape) { return layer(t, t.input(shape), shape.back().value(), 1); }
void expect_framed(Case& t, Value result) { t.matches_reference(layer(t, result, 8, 2)); }

struct StemRow {
  std::string name;
  int64_t channels, outputs, size;
  WindowOptions window;
  Ints pool;
  WindowOptions pool_window;
};

void pooled_stem(Case& t, const StemRow& row) {
  const Dim batch = t.symbol("batch", {0, 2});
  t.tune_for("batch", 512);
  const Value planes = t.input({batch, row.channels, t.symbol("height", {9, 61}), 70}, DType::u8, {0, 255});
  const Value image = t.b.sub(t.b.mul(t.b.cast(t.b.move_axis(planes, 1, -1), DType::f32), 1.0 / 128), 1);
  expect_framed(t, max_pool(t.b, layer(t, image, row.outputs, row.size, row.window), row.pool, row.pool_window));
}

[[maybe_unused]] const bool stems_added =
    add_cases<StemRow>("pooled_stem",
                       {{"7x7",
                         3,
                         64,
                         7,
                         {.strides = {2, 2}, .before = {3, 3}, .after = {3, 3}},
                         {3, 3},
                         {.strides = {2, 2}, .before = {1, 1}, .after = {1, 1}}},
                        {"grey", 1, 24, 3, same, {2, 2}, {.strides = {2, 2}}},
                        {"dilated", 4, 84, 3, {.dilations = {2, 3}}, {3, 2}, halving}},
                       pooled_stem);

struct BlockRow {
  std::string name;
  int64_t narrow, wide, size;
  WindowOptions window;
  bool expands = true;
  bool projects = true;
};

template <int64_t tuned_batch>
void depthwise_block(Case& t, const BlockRow& row) {
  const Dim batch = t.symbol("batch", {0, 2});
  t.tune_for("batch", tuned_batch);
  const Value x = framed_input(t, {batch, t.symbol("height", {1, 19}), 21, row.expands ? row.narrow : row.wide});
  Value y = row.expands ? t.b.clamp(layer(t, x, row.wide), 0, 6) : max_pool(t.b, x, {2, 2}, same);
  y = layer(t, y, row.wide, row.size, row.window, row.wide);
  y = t.b.mul(y, t.b.apply(Fn::sigmoid, {y}));
  if (row.projects) y = layer(t, y, row.narrow);
  expect_framed(t, t.b.pad(y.shape() == x.shape() ? t.b.add(y, x) : y, {0, 1, 0, 0}, {0, 0, 0, 0}, 1.0));
}

const std::vector<BlockRow> blocks = {
    {"residual", 24, 144, 3, same},
    {"strided", 16, 96, 3, halving},
    {"deep", 160, 200, 3, same},
    {"5x5_unprojected", 40, 120, 5, halving, true, false},
    {"dilated_unexpanded", 20, 72, 3, {.dilations = {2, 2}, .padding = Padding::same_upper}, false}};
[[maybe_unused]] const bool blocks_added = add_cases("small_depthwise_block", blocks, depthwise_block<1>) &&
                                           add_cases("large_depthwise_block", blocks, depthwise_block<512>);

struct ChainRow {
  std::string name;
  int64_t narrow, wide, outputs, size;
  bool has_residual;
  int64_t batch = 2;
};

void chain(Case& t, const ChainRow& row) {
  const Dim batch = t.symbol("batch", {0, row.batch});
  t.tune_for("batch", 512);
  const Value x = max_pool(t.b, framed_input(t, {batch, 15, 13, row.narrow}), {2, 2}, same);
  const Value residual = row.has_residual ? t.input({batch, 15, 13, row.wide}) : t.b.scalar(0, DType::f32);
  const Value wide = relu(t.b, t.b.add(layer(t, x, row.wide, row.size), residual));
  const Value y = layer(t, wide, row.outputs);
  t.matches_reference(row.has_residual ? Values{layer(t, y, 8, 2), layer(t, wide, 8, 2)} : Values{y});
}

[[maybe_unused]] const bool chains_added = add_cases<ChainRow>("chain",
                                                               {{"bottleneck", 64, 256, 64, 1, true},
                                                                {"head", 64, 200, 3, 3, false},
                                                                {"wide_result", 96, 48, 250, 1, false},
                                                                {"of_many_tiles", 8, 72, 8, 1, true, 300}},
                                                               chain);

BACKEND_TEST(layers_read_slices_of_their_input_in_place) {
  const Value x = framed_input(t, {t.symbol("batch", {1, 3}), 9, 11, 48});
  const Value some_channels = t.b.narrow(x, 3, 16, 24);
  t.matches_reference(
      {layer(t, some_channels, 16), layer(t, some_channels, 16, 3), layer(t, t.b.narrow(x, 2, 2, 7), 16, 3, halving)});
}

BACKEND_TEST(resident_blocks_walk_over_many_tiles) {
  const Dim rows = t.symbol("rows", {t.target.on_gpu ? 35'000 : 300});
  t.matches_reference(biased(t, t.b.matmul(t.input({rows, 200}), t.weight({200, 192}))));
}

BACKEND_TEST(pairs_of_blocks_share_deep_weights) {
  const Dim rows = t.symbol("rows", {1, 400});
  t.tune_for("rows", 50'000);
  t.matches_reference(biased(t, t.b.matmul(t.input({rows, 1000}), t.weight({1000, 760}))));
}

}  // namespace
}  // namespace ingot::test
