// Each rule, before and after, in IR text.
#include "passes/simplify.hpp"

#include <gtest/gtest.h>

#include "ops/text.hpp"

namespace ingot {
namespace {

/// A graph of one parameter %x with this shape, whose result is %y.
Graph graph_of(std::string_view shape, std::string_view nodes) {
  return parse_model(
             format(R"(symbol n [0, 100] inputs ["x"] outputs ["y"] graph {{ %x = parameter() {} {} return(%y) }})",
                    shape, nodes))
      .graph;
}

/// The nodes as one expression, since their order is not part of the result.
std::string expression(Value value) {
  std::vector<std::string> operands;
  for (const Value& input : value.node->inputs) operands.push_back(expression(input));
  return format("{}({})", identity_of(value.node->op), fmt::join(operands, ", "));
}

void expect_becomes(std::string_view parameter, std::string_view before, std::string_view after) {
  EXPECT_EQ(expression(simplify(graph_of(parameter, before)).outputs.front()),
            expression(graph_of(parameter, after).outputs.front()));
}

constexpr std::string_view row = "dtype=float32 shape=[n, 2]";
constexpr std::string_view image = "dtype=float32 shape=[n, 3, 4, 2]";

TEST(Simplify, DropsNeutralArithmetic) {
  expect_becomes(row, R"(%one = constant() tensor=float32[1, 2][1, 1]  %zero = constant() tensor=float32[1, 1][0]
                         %a = map(%one, %x) fn=mul  %b = map(%a, %zero) fn=sub  %c = cast(%b) to=float32  %y = map(%c) fn=exp)",
                 "%y = map(%x) fn=exp");
}

TEST(Simplify, MultipliesOutSquares) {
  expect_becomes(row, "%two = constant() tensor=float32[1, 1][2]  %y = map(%x, %two) fn=pow",
                 "%y = map(%x, %x) fn=mul");
}

TEST(Simplify, MergesRepeatedNodes) {
  const Graph graph = simplify(graph_of(row, "%a = map(%x) fn=exp  %b = map(%x) fn=exp  %y = map(%a, %b) fn=add"));
  EXPECT_EQ(graph.nodes().size(), 3);
}

TEST(Simplify, CancelsTransposesAcrossOtherOps) {
  expect_becomes(image, R"(%t = transpose(%x) perm=[0, 3, 1, 2]  %c = constant() tensor=float32[1, 2, 1, 1][5, 6]
                           %a = map(%t, %c) fn=max  %s = softmax(%a) axis=1  %j = concat(%s, %t) axis=1
                           %r = reduce(%j) fn=add axes=[2]  %y = transpose(%r) perm=[0, 2, 3, 1])",
                 R"(%c = constant() tensor=float32[1, 1, 1, 2][5, 6]  %a = map(%x, %c) fn=max  %s = softmax(%a) axis=3
                    %j = concat(%s, %x) axis=3  %y = reduce(%j) fn=add axes=[1])");
}

TEST(Simplify, TransposingUnitAxesIsAReshape) {
  expect_becomes(row, "%r = reshape(%x) shape=[n, 1, 2]  %y = transpose(%r) perm=[0, 2, 1]",
                 "%y = reshape(%x) shape=[n, 2, 1]");
}

TEST(Simplify, MovesABiasInFrontOfAReshape) {
  expect_becomes(
      "dtype=float32 shape=[6, 2]",
      R"(%w = constant() tensor=float32[2, 2][1, 2, 3, 4]  %p = matmul(%x, %w) widens=0  %r = reshape(%p) shape=[2, 3, 2]
                    %b = constant() tensor=float32[1, 1, 2][5, 6]  %y = map(%r, %b) fn=add)",
      R"(%w = constant() tensor=float32[2, 2][1, 2, 3, 4]  %p = matmul(%x, %w) widens=0
                    %b = constant() tensor=float32[1, 2][5, 6]  %a = map(%p, %b) fn=add  %y = reshape(%a) shape=[2, 3, 2])");
}

TEST(Simplify, MovesATransposeIntoDenseWeights) {
  expect_becomes("dtype=float32 shape=[n, 2, 3]",
                 R"(%t = transpose(%x) perm=[0, 2, 1]  %f = reshape(%t) shape=[n, 6]
                    %w = constant() tensor=float32[6, 1][0, 1, 2, 3, 4, 5]  %y = matmul(%f, %w) widens=0)",
                 "%f = reshape(%x) shape=[n, 6]  %w = constant() tensor=float32[6, 1][0, 2, 4, 1, 3, 5]  %y = "
                 "matmul(%f, %w) widens=0");
}

TEST(Simplify, FoldsPaddingAndBatchNormIntoAConvolution) {
  expect_becomes(image,
                 R"(%zero = constant() tensor=float32[][0]  %p = pad(%x, %zero) before=[0, 1, 0, 0] after=[0, 0, 2, 0]
      %w = constant() tensor=float32[2, 1, 1, 2][1, 2, 3, 4]
      %c = conv(%p, %w) kernel=[1, 1] strides=[1, 1] dilations=[1, 1] pads=[0, 0] output=[4, 6] groups=1 spacing=[1, 1] widens=0
      %mean = constant() tensor=float32[1, 1, 1, 2][1, 2]  %a = map(%c, %mean) fn=sub
      %deviation = constant() tensor=float32[1, 1, 1, 2][0.5, 4]  %b = map(%a, %deviation) fn=div
      %offset = constant() tensor=float32[1, 1, 1, 2][10, 20]  %y = map(%offset, %b) fn=add)",
                 R"(%w = constant() tensor=float32[2, 1, 1, 2][2, 4, 0.75, 1]
      %c = conv(%x, %w) kernel=[1, 1] strides=[1, 1] dilations=[1, 1] pads=[1, 0] output=[4, 6] groups=1 spacing=[1, 1] widens=0
      %bias = constant() tensor=float32[1, 1, 1, 2][8, 19.5]  %y = map(%c, %bias) fn=add)");
}

TEST(Simplify, LeavesAProductThatOthersRead) {
  constexpr std::string_view nodes = R"(%w = constant() tensor=float32[2, 2][1, 2, 3, 4]  %p = matmul(%x, %w) widens=0
      %s = constant() tensor=float32[1, 2][5, 6]  %m = map(%p, %s) fn=mul  %y = map(%m, %p) fn=max)";
  expect_becomes(row, nodes, nodes);
}

TEST(Simplify, ComputesHalvesInFloat32) {
  expect_becomes("dtype=float16 shape=[n]", "%a = map(%x) fn=exp  %y = map(%a) fn=neg",
                 "%w = cast(%x) to=float32  %a = map(%w) fn=exp  %b = map(%a) fn=neg  %y = cast(%b) to=float16");
}

}  // namespace
}  // namespace ingot
