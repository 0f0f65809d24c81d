#include "ops/text.hpp"

#include <gmock/gmock.h>

#include "ir/evaluate.hpp"
#include "ops/builder.hpp"

namespace ingot {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

/// Doubles x until its sum reaches 100, and then negates it if asked to.
constexpr std::string_view doubling = R"(symbol n [0, 2147483647]
inputs ["x", "a \22flag\22"]
outputs ["y"]
check [n - 1] "there are {} elements" [n] @"node 'loop'"
graph {
  %0 = parameter() dtype=float32 shape=[n]
  %1 = parameter() dtype=bool shape=[]
  %2 = while(%0) condition={
    %0 = parameter() dtype=float32 shape=[n]
    %1 = reduce(%0) fn=add axes=[0]  // float32[1]
    %2 = reshape(%1) shape=[]  // float32[]
    %3 = constant() tensor=float32[][100]
    %4 = map(%2, %3) fn=less  // bool[]
    return(%4)
  } body={
    %0 = parameter() dtype=float32 shape=[n]
    %1 = map(%0, %0) fn=add  // float32[n]
    return(%1)
  } defines=[] @"node 'loop'"  // float32[n]
  %3 = if(%1, %2) then={
    %0 = parameter() dtype=float32 shape=[n]
    %1 = map(%0) fn=neg  // float32[n]
    return(%1)
  } else={
    %0 = parameter() dtype=float32 shape=[n]
    return(%0)
  } defines=[]  // float32[n]
  return(%3)
}
)";

TEST(Text, PrintsWhatItParsed) {
  Tensors weights;
  const Model model = parse_model(doubling);
  EXPECT_EQ(model.input_names.back(), "a \"flag\"");
  EXPECT_EQ(print_model(model, weights), doubling);
}

TEST(Text, KeepsEveryBitOfConstants) {
  Model model{.graph = {}, .input_names = {}, .output_names = {"a", "b", "c", "d"}, .checks = {}};
  Builder b(model.graph);
  const Tensors constants = {Tensor::of<float>({4}, {0.1F, -0.0F, -HUGE_VALF, 1e-45F}),
                             Tensor::of<double>({}, {1.0 / 3}), Tensor::of<std::uint64_t>({1}, {~0ULL}),
                             Tensor::of({3, 4}, first_integers(12))};
  for (const Tensor& tensor : constants) model.graph.outputs.push_back(b.constant(tensor));
  Tensors weights;
  const std::string text = print_model(model, weights);
  EXPECT_EQ(weights.size(), 1);
  const Tensors parsed = evaluate(parse_model(text, weights), {});
  for (size_t i = 0; i < constants.size(); ++i) {
    EXPECT_EQ(parsed[i].type(), constants[i].type());
    EXPECT_EQ(parsed[i].bytes(), constants[i].bytes());
  }
}

TEST(Text, NamesTheLineOfAMistake) {
  std::string text(doubling);
  text.replace(text.find("axes=[0]"), 8, "axes=[3]");
  EXPECT_THAT([&] { parse_model(text); }, ThrowsMessage<Error>(HasSubstr("line 11")));
  for (size_t length = 0; length + 2 < doubling.size(); ++length)
    EXPECT_THROW(parse_model(doubling.substr(0, length)), Error);
}

TEST(Reference, RunsRegions) {
  const Model model = parse_model(doubling);
  const auto run = [&](const std::vector<float>& x, bool flag) {
    const Tensors inputs = {Tensor::of({std::ssize(x)}, x), Tensor::of<bool>({}, {flag})};
    return evaluate(model, inputs).front().to_vector<float>();
  };
  EXPECT_THAT(run({1, 2}, false), ElementsAre(64, 128));
  EXPECT_THAT(run({200}, true), ElementsAre(-200));
  EXPECT_THAT([&] { run({}, true); }, ThrowsMessage<Error>(HasSubstr("there are 0 elements")));
}

}  // namespace
}  // namespace ingot
