// Fusion and memory planning, which come before either backend.
#include <gmock/gmock.h>

#include <random>

#include "backend/common/memory_plan.hpp"
#include "ops/activations.hpp"
#include "passes/fuse.hpp"

namespace ingot {
namespace {

using testing::ElementsAre;

class Fusion : public testing::Test {
 protected:
  std::vector<std::string> steps_of(const Values& outputs) {
    graph.outputs = outputs;
    graph.remove_dead_nodes();
    std::vector<std::string> steps;
    for (const Step& step : make_schedule(fuse(graph, {[](const Node&, size_t) { return false; }})).steps) {
      steps.push_back(format("{}", fmt::join(op_names(step), " ")));
    }
    return steps;
  }

  Value product(Value left) { return b.matmul(left, b.constant(Tensor(DType::f32, {8, 8}))); }

  Graph graph;
  Builder b{graph};
  const Value x = b.parameter({DType::f32, {Dim::symbol("n"), 8}});
};

TEST_F(Fusion, AResidualJoinsTheLaterProduct) {
  const Value shortcut = b.add(product(x), 1);
  const Value sum = b.add(product(x), shortcut);
  EXPECT_THAT(steps_of({b.mul(sum, b.apply(Fn::sigmoid, {sum}))}), ElementsAre("matmul add", "matmul add sigmoid mul"));
}

TEST_F(Fusion, AnEpilogueEndsWhereItsValueIsAlsoAnOutput) {
  const Value biased = b.add(product(x), 1);
  EXPECT_THAT(steps_of({biased, relu(b, biased)}), ElementsAre("matmul add", "max"));
}

TEST_F(Fusion, NothingIsComputedOnceForEachReader) {
  const Value column = b.apply(Fn::exp, {b.narrow(x, 1, 0, 1)});
  EXPECT_THAT(steps_of({b.mul(x, column)}), ElementsAre("slice exp", "mul"));
}

TEST_F(Fusion, ReshapesAreFreeButEveryOutputHasItsOwnStorage) {
  const Value flat = b.reshape(product(x), {-1});
  EXPECT_THAT(steps_of({flat, flat, x}), ElementsAre("matmul", "copy", "copy"));
}

TEST(MemoryPlan, AChainNeedsTwoBuffers) {
  std::vector<Lifetime> chain;
  for (size_t step = 0; step < 10; ++step) chain.push_back({1024, step, step + 1});
  EXPECT_EQ(plan_memory(chain).bytes, 2048);
}

TEST(MemoryPlan, LiveBuffersNeverOverlap) {
  std::mt19937 random(3);
  std::vector<Lifetime> all(300);
  for (Lifetime& lifetime : all) {
    lifetime = {.bytes = random() % 5000, .first = random() % 100};
    lifetime.last = lifetime.first + random() % 10;
  }
  const MemoryPlan plan = plan_memory(all);
  for (size_t i = 0; i < all.size(); ++i) {
    ASSERT_EQ(plan.offsets[i] % arena_alignment, 0);
    ASSERT_LE(plan.offsets[i] + all[i].bytes, plan.bytes);
    for (size_t k = 0; k < i; ++k) {
      if (all[i].last < all[k].first || all[k].last < all[i].first) continue;
      ASSERT_TRUE(plan.offsets[i] + all[i].bytes <= plan.offsets[k] ||
                  plan.offsets[k] + all[k].bytes <= plan.offsets[i]);
    }
  }
}

}  // namespace
}  // namespace ingot
