// What a Program and its executors promise, whatever the graph computes.
#include <thread>

#include "backend/harness.hpp"
#include "ops/activations.hpp"
#include "ops/spatial.hpp"

namespace ingot::test {
namespace {

Value small_network(Case& t, const Dim& batch) {
  const Value image = t.input({batch, 12, 12, 3});
  const Value features = relu(t.b, convolution(t.b, image, t.weight({16, 3, 3, 3}), 1, {}));
  const Value pooled = t.b.reshape(max_pool(t.b, features, {2, 2}, {.strides = {2, 2}}), {batch, 400});
  return t.b.softmax(t.b.matmul(pooled, t.weight({400, 10}, DType::f32, {-0.02, 0.02})), 1);
}

BACKEND_TEST(outputs_that_are_inputs_constants_or_repeats) {
  const Dim rows = t.symbol("rows", {0, 6});
  const Value x = t.input({rows, 4});
  t.input({3});
  const Value y = relu(t.b, x);
  t.matches_reference({x, t.weight({5}), y, y, t.b.reshape(y, {rows * 4}), t.b.add(y, 1)});
}

BACKEND_TEST(a_graph_without_inputs) { t.matches_reference(t.b.mul(t.weight({7}), 2)); }

BACKEND_TEST(sizes_come_back_after_many_others) {
  Ints batches = first_integers(40);
  batches.insert(batches.end(), {1, 39, 2});
  t.matches_reference(small_network(t, t.symbol("batch", batches)));
}

BACKEND_TEST(executors_run_at_the_same_time) {
  const auto program = t.compile({small_network(t, t.symbol("batch", {2}))});
  std::vector<std::jthread> threads;
  for (const int64_t batch : {2, 2, 5, 9}) {
    const Bindings sizes = {{"batch", batch}};
    threads.emplace_back([&, sizes, inputs = t.random_inputs(sizes)] {
      const auto executor = program->executor();
      for (int call = 0; call < 10; ++call) t.expect_reference_results(*executor, inputs, sizes);
    });
  }
}

BACKEND_TEST(a_chain_reuses_its_memory) {
  constexpr int64_t side = 256;
  Value x = t.input({side, side});
  for (int layer = 0; layer < 12; ++layer) x = t.b.softmax(x, layer % 2);
  const size_t arena = t.compile({x})->arena_bytes({});
  EXPECT_GT(arena, 0);
  EXPECT_LT(arena, 3 * side * side * sizeof(float));
}

BACKEND_TEST(steps_say_what_runs_and_where) {
  t.b.checks.source = "node 'network'";
  const Run run = t.matches_reference(small_network(t, t.symbol("batch", {4})));
  ASSERT_EQ(run.step_count(), 4);
  for (const StepReport& step : run.steps) {
    EXPECT_EQ(step.source, "node 'network'");
    EXPECT_EQ(step.on_gpu, t.target.on_gpu);
    EXPECT_NE(step.tactic, "");
  }
  EXPECT_EQ(run.steps.front().ops, (std::vector<std::string>{"conv", "max"}));
}

}  // namespace
}  // namespace ingot::test
