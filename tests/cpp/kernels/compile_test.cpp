// Needs NVRTC but no GPU: every family of kernels must compile for every supported architecture.
#include "backend/cuda/compile.hpp"

#include <gtest/gtest.h>

#include "ops/activations.hpp"
#include "ops/spatial.hpp"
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

class Architecture : public testing::TestWithParam<int> {};

TEST_P(Architecture, CompilesEveryCandidate) {
  cuda::add_library_folder(INGOT_NVRTC_FOLDER);
  constexpr size_t steps = 8;
  for (const Precision precision : {Precision::fp32, Precision::tf32, Precision::fp16}) {
    const CompileOptions options{.precision = precision, .profiles = {{{"batch", 2}}}};
    EXPECT_GT(cuda::compile_kernels_for(GetParam(), network(), options), steps);
  }
}

INSTANTIATE_TEST_SUITE_P(Sm, Architecture, testing::Values(75, 80, 90, 120), testing::PrintToStringParamName());

}  // namespace
}  // namespace ingot
