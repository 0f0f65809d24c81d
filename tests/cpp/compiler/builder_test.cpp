#include "ops/builder.hpp"

#include <gmock/gmock.h>

#include "ir/evaluate.hpp"
#include "ops/spatial.hpp"

namespace ingot {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

class Building : public testing::Test {
 protected:
  Tensor run(Value output, const Tensors& inputs) {
    model.graph.outputs = {output};
    model.input_names.resize(inputs.size());
    model.checks = b.checks.pending;
    return evaluate(model, inputs).front();
  }

  static Tensor counting(const Ints& shape) {
    return Tensor::of(shape, first_integers(element_count(shape))).cast(DType::f32);
  }

  Model model;
  Builder b{model.graph};
  const Dim n = Dim::symbol("n");
};

TEST_F(Building, ShapeArithmeticFoldsAway) {
  const Value x = b.parameter({DType::f32, {n, 6, 4}});
  const Value shape = b.shape_of(x, DType::i32);
  const Value rows = b.reduce(Fn::mul, b.narrow(shape, 0, 0, 2), {0}, true);
  const Value wanted = b.concat({b.div(rows, 2), b.constant(Tensor::of<int>({1}, {-1}))}, 0);
  EXPECT_THAT(b.reshape(x, required_contents(wanted, "the shape")).shape(), ElementsAre(3 * n, 8));
  EXPECT_TRUE(b.checks.pending.empty());
}

TEST_F(Building, WhatCannotBeProvedIsCheckedAtRunTime) {
  const Value x = b.parameter({DType::f32, {n}});
  const Value y = b.parameter({DType::f32, {Dim::symbol("m")}});
  const Value sum = b.add(x, y);
  EXPECT_THAT(run(sum, {counting({1}), counting({3})}).to_vector<float>(), ElementsAre(0, 1, 2));
  EXPECT_EQ(run(sum, {counting({0}), counting({1})}).size(), 0);
  EXPECT_THAT([&] { run(sum, {counting({2}), counting({3})}); },
              ThrowsMessage<Error>(HasSubstr("cannot be broadcast")));
}

TEST_F(Building, WhatIsProvablyWrongFailsAtOnce) {
  b.checks.source = "node 'stem'";
  const Value image = b.parameter({DType::f32, {n, 3, 224, 224}});
  EXPECT_THAT(
      [&] { convolution(b, image, b.constant(counting({8, 1, 1, 3})), 1, {}); },
      ThrowsMessage<Error>(HasSubstr("node 'stem'\n  cause: the input has 224 channels but the filter expects 3")));
}

TEST_F(Building, SlicesAsPythonDoes) {
  const Value x = b.parameter({DType::f32, {n}});
  const auto sliced = [&](const AxisRange& range, int64_t size) {
    return run(b.slice(x, {range}), {counting({size})}).to_vector<int>();
  };
  EXPECT_THAT(sliced({.start = -2}, 5), ElementsAre(3, 4));
  EXPECT_THAT(sliced({.start = -2}, 1), ElementsAre(0));
  EXPECT_THAT(sliced({.start = 1, .stop = INT64_MAX, .step = 2}, 5), ElementsAre(1, 3));
  EXPECT_THAT(sliced({.start = 9, .stop = INT64_MIN, .step = -2}, 5), ElementsAre(4, 2, 0));
  EXPECT_THAT(sliced({.step = -1}, 0), ElementsAre());
}

TEST_F(Building, SamePaddingGivesTheSimplestSize) {
  const Value x = b.parameter({DType::f32, {1, n, 1}});
  const WindowOptions halving{.strides = {2}, .padding = Padding::same_upper};
  const Value pooled = average_pool(b, x, {3}, halving, false);
  EXPECT_EQ(max_pool(b, pooled, {3}, halving).shape()[1], ceil_div(n, 4));
  EXPECT_THAT(run(pooled, {counting({1, 4, 1})}).to_vector<float>(), ElementsAre(1, 2.5));
  EXPECT_THAT(run(pooled, {counting({1, 5, 1})}).to_vector<float>(), ElementsAre(0.5, 2, 3.5));
}

}  // namespace
}  // namespace ingot
