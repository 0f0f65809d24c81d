// Needs NVRTC but no GPU: every family of kernels must compile for every supported architecture.
#include "backend/cuda/compile.hpp"

#include <gtest/gtest.h>

#include "ops/activations.hpp"
#include "ops/attention.hpp"
#include "ops/matmul.hpp"
#include "ops/ordering.hpp"
#include "ops/quantization.hpp"
#include "ops/spatial.hpp"
#include "ops/suppression.hpp"
#include "passes/simplify.hpp"

namespace ingot {
namespace {

Graph network() {
  Graph graph;
  Builder b(graph);
  const auto weight = [&](const Ints& shape) {
    return b.constant(Tensor::of(shape, first_integers(element_count(shape))).cast(DType::f32));
  };
  const WindowOptions same{.padding = Padding::same_upper};
  const Dim batch = Dim::symbol("batch");
  const Value image = b.cast(b.move_axis(b.parameter({DType::u8, {batch, 3, 16, 16}}), 1, -1), DType::f32);
  const Value stem = relu(b, convolution(b, image, weight({32, 3, 3, 3}), 1, same));
  const Value depthwise = convolution(b, stem, weight({32, 3, 3, 1}), 32, same);
  const Value block = b.add(b.add(convolution(b, depthwise, weight({32, 3, 3, 32}), 1, same), weight({32})), stem);
  const Value pooled = max_pool(b, block, {2, 2}, {.strides = {2, 2}});
  const Value scores = b.softmax(b.matmul(b.reshape(pooled, {batch, 2048}), weight({2048, 10})), -1);
  const Value labels = b.gather(b.cast(weight({10}), DType::i64), b.parameter({DType::i32, {batch}}), 0);
  graph.outputs = {b.cast(scores, DType::bf16), b.concat({labels, b.shape_of(image, DType::i64)}, 0)};
  return simplify(graph);
}

/// With every size unknown, so that no kernel is left out.
Graph ordering_ops() {
  Graph graph;
  Builder b(graph);
  const Dim n = Dim::symbol("n");
  const Value scores = b.parameter({DType::f32, {1, 2, n}});
  const Value boxes = b.parameter({DType::f32, {1, 1, n, 4}});
  const Value ids = b.parameter({DType::i64, {n}});
  const Value limit = b.parameter({DType::f32, {}});
  graph.outputs = {top_k(b, b.cast(ids, DType::boolean), 10).indices,
                   searchsorted(b, ids, ids, true),
                   cumulative(b, Combine::log_add_exp, scores, -1),
                   scatter(b, Combine::add, b.cast(ids, DType::u8), {ids}, b.scalar(1, DType::u8)),
                   non_max_suppression(b, boxes, scores, {.most = 10, .overlap_limit = limit}).places,
                   non_max_suppression(b, boxes, scores, {.most = 10, .overlap_limit = limit, .sigma = limit}).places};
  return simplify(graph);
}

Graph transformer_layer() {
  Graph graph;
  Builder b(graph);
  const Value x = b.parameter({DType::f32, {1, Dim::symbol("tokens"), 2, 24}});
  graph.outputs = {attention(b, {.masks_select = true}, x, x, x, b.parameter({DType::f32, {x.shape()[1]}}))};
  return simplify(graph);
}

Graph quantized_layers() {
  Graph graph;
  Builder b(graph);
  for (const DType dtype : {DType::i8, DType::u8, DType::f8e4m3}) {
    const Value weights = b.constant(Tensor(is_float(dtype) ? dtype : DType::i8, {32, 32}));
    const Value sums = b.emit(MatMul{.widens = true}, {b.parameter({dtype, {8, 32}}), weights});
    graph.outputs.push_back(quantize_scaled(b, b.cast(sums, DType::f32), {}, dtype));
  }
  return simplify(graph);
}

class Architecture : public testing::TestWithParam<int> {};

TEST_P(Architecture, CompilesEveryCandidate) {
  cuda::add_library_folder(INGOT_NVRTC_FOLDER);
  constexpr size_t steps = 8;
  for (const Precision precision : {Precision::fp32, Precision::tf32, Precision::fp16, Precision::bf16}) {
    const CompileOptions options{.precision = precision, .profiles = {{{"batch", 2}}}};
    EXPECT_GT(cuda::compile_kernels_for(GetParam(), network(), options), steps);
  }
}

TEST_P(Architecture, CompilesAttentionAndQuantizedLayers) {
  cuda::add_library_folder(INGOT_NVRTC_FOLDER);
  for (const Precision precision : {Precision::fp32, Precision::fp16}) {
    EXPECT_GT(cuda::compile_kernels_for(GetParam(), transformer_layer(), {.precision = precision}), 1);
  }
  EXPECT_GT(cuda::compile_kernels_for(GetParam(), quantized_layers(), {}), 2);
}

TEST_P(Architecture, CompilesTheOrderingKernels) {
  cuda::add_library_folder(INGOT_NVRTC_FOLDER);
  constexpr size_t templates = 13;
  EXPECT_GT(cuda::compile_kernels_for(GetParam(), ordering_ops(), {}), templates);
}

TEST(Groups, AScalarMayFeedAnAnchor) {
  cuda::add_library_folder(INGOT_NVRTC_FOLDER);
  Graph graph;
  Builder b(graph);
  const Value scalar = b.apply(Fn::exp, {b.parameter({DType::f32, {}})});
  graph.outputs = {scalar, b.concat({b.reshape(scalar, {1}), b.parameter({DType::f32, {3}})}, 0)};
  EXPECT_EQ(cuda::compile_kernels_for(90, graph, {}), 2);
}

TEST(Names, NeverBecomeCode) {
  cuda::add_library_folder(INGOT_NVRTC_FOLDER);
  const std::string name = "n */\n#error a name reached the source\n";
  Graph graph;
  Builder b(graph);
  b.checks.source = name;
  const Value x = b.parameter({DType::f32, {Dim::symbol(name), Dim::symbol(name + name)}});
  graph.outputs = {b.softmax(b.matmul(x, b.transpose(x, {1, 0})), -1), b.concat({x, b.iota(DType::f32, x.shape())}, 1)};
  EXPECT_GT(cuda::compile_kernels_for(80, simplify(graph), {}), 2);
}

INSTANTIATE_TEST_SUITE_P(Sm, Architecture, testing::Values(75, 80, 90, 120), testing::PrintToStringParamName());

}  // namespace
}  // namespace ingot
