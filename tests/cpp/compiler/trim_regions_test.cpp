#include "passes/trim_regions.hpp"

#include <gtest/gtest.h>

#include <algorithm>

#include "ir/evaluate.hpp"
#include "ops/control_flow.hpp"
#include "passes/simplify.hpp"

namespace ingot {
namespace {

const Node& region_node(const Graph& graph) {
  return **std::ranges::find_if(graph.nodes(), [](const auto& node) { return !regions_of(node->op).empty(); });
}

int64_t result_for(const Graph& graph, int64_t input) {
  const Tensor tensor = Tensor::of<int64_t>({}, {input});
  return evaluate(graph, {&tensor, 1}, {}).front().to_vector<int64_t>().front();
}

TEST(TrimRegions, CarriesOnlyTheStateThatMatters) {
  Graph graph;
  Builder b(graph);
  const Value turns = b.parameter({DType::i64, {}});
  const Value zero = b.scalar(0, DType::i64);
  // Two counters, a third that starts like them, their total, and a product that nothing reads.
  const Values last = while_loop(
      b, {zero, zero, zero, zero, turns}, [&](const Values& s) { return b.less(s[0], turns); },
      [&](const Values& s) -> Values {
        return {b.add(s[0], 1), b.add(s[1], 1), b.add(s[2], 2), b.add(s[3], b.add(s[1], s[2])), b.mul(s[4], s[3])};
      });
  graph.outputs = {b.add(last[3], last[1])};
  const Graph trimmed = simplify(graph);
  EXPECT_EQ(region_node(trimmed).types.size(), 3);
  EXPECT_EQ(result_for(trimmed, 4), (0 + 3 + 6 + 9) + 4);
}

TEST(TrimRegions, DropsWhatOnlyAnUnreadResultOfABranchNeeds) {
  Graph graph;
  Builder b(graph);
  const Value x = b.parameter({DType::i64, {}});
  const Value square = b.mul(x, x);
  const Values results = if_else(
      b, b.less(x, 0), [&]() -> Values { return {square, b.add(x, 1)}; }, [&]() -> Values { return {x, b.add(x, 2)}; });
  graph.outputs = {results[1]};
  bool changed = false;
  const Graph trimmed = trim_regions(graph, changed);
  EXPECT_TRUE(changed);
  EXPECT_EQ(region_node(trimmed).inputs.size(), 2);
  EXPECT_EQ(result_for(trimmed, -5), -4);
  EXPECT_EQ(result_for(trimmed, 5), 7);
}

}  // namespace
}  // namespace ingot
