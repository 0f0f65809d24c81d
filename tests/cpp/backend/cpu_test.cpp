// What only the CPU backend promises.
#include <gmock/gmock.h>
#include <omp.h>

#include "backend/cpu/choose_kernel.hpp"
#include "backend/cpu/compile.hpp"
#include "backend/cpu/memory.hpp"
#include "backend/cpu/onednn/kernel.hpp"
#include "backend/cpu/processor.hpp"
#include "backend/cpu/products/winograd_choice.hpp"
#include "backend/cpu/threads.hpp"
#include "backend/harness.hpp"
#include "ir/evaluate.hpp"
#include "ops/activations.hpp"
#include "ops/spatial.hpp"
#include "ops/window.hpp"

namespace ingot::test {
namespace {

constexpr Target cpu_target = {"cpu", false, Precision::fp32};

TEST(Cpu, CommonLayersRunWithTheirEpilogues) {
  Case t(cpu_target);
  const Value x = t.input({1, 14, 14, 32});
  const auto layer = [&](Value in, const Ints& filter, int64_t groups) {
    const Value y = convolution(t.b, in, t.weight(filter), groups, {.padding = Padding::same_upper});
    return t.b.add(y, t.weight({filter.front()}));
  };
  const Value expanded = t.b.clamp(layer(x, {64, 3, 3, 32}, 1), 0, 6);
  const Value filtered = layer(expanded, {64, 3, 3, 1}, 64);
  const Value gated = t.b.mul(filtered, hard_sigmoid(t.b, filtered, 1.0 / 6, 0.5));
  for (const StepReport& step : t.matches_reference(relu(t.b, t.b.add(layer(gated, {32, 1, 1, 64}, 1), x))).steps) {
    EXPECT_THAT(step.tactic, testing::Not(testing::HasSubstr("loop")));
  }
}

TEST(Cpu, WinogradFiltersAddLittleMemory) {
  Graph graph;
  Builder b(graph, Builder::Role::pass);
  Value x = b.parameter({DType::f32, {1, 32, 32, 512}});
  for (const int64_t outputs : {512, 512, 16}) {
    x = convolution(b, x, b.constant(Tensor(DType::f32, {outputs, 3, 3, 512})), 1, {.padding = Padding::same_upper});
  }
  graph.outputs = {x};
  // Each of the wide filters would add 36 MiB.
  using enum cpu::WinogradUse;
  EXPECT_THAT(cpu::choose_winograd_steps(cpu::schedule_for_cpu(graph), {}),
              testing::ElementsAre(passing_planes, passing_planes, kept_planes));
}

TEST(Cpu, LeavesTheCallersThreadCountAlone) {
  const int original = omp_get_max_threads();
  omp_set_num_threads(7);
  Case t(cpu_target);
  t.matches_reference(transposed_convolution(t.b, t.input({1, 20, 20, 32}), t.weight({32, 3, 3, 16}), 2,
                                             {.strides = {2, 2}}, {41, 41}));
  EXPECT_EQ(omp_get_max_threads(), 7);
  omp_set_num_threads(original);
}

TEST(Cpu, ATeamRunsEachShareOnceWhetherItsHelpersAreAwakeOrNot) {
  const cpu::ThreadCountScope scope(5);
  std::array<int, 5> runs{};
  for (int job = 0; job < 20'000; ++job) {
    if (job % 2'000 == 0) std::this_thread::sleep_for(std::chrono::milliseconds(2));
    const auto share_is_last = [&](int share, int /*shares*/) { return ++runs.at(share) > 0 && share == 4; };
    ASSERT_EQ(cpu::any_thread(share_is_last, 2 + job % 4), job % 4 == 3);
  }
  EXPECT_THAT(runs, testing::ElementsAre(20'000, 20'000, 15'000, 10'000, 5'000));
}

/// Only a processor with AMX chooses oneDNN for bytes, but any with VNNI can show that it is called rightly.
TEST(Cpu, OnednnSumsBytesExactly) {
  if (!cpu::processor().has_vnni) GTEST_SKIP() << "it needs VNNI";
  for (const auto& [dtype, range] :
       {std::pair(DType::u8, Interval{0, 255}), std::pair(DType::i8, Interval{-128, 127})}) {
    Case t(cpu_target);
    Graph graph;
    Builder b(graph);
    const Tensor x = t.random_tensor({1, 6, 6, 64}, dtype, range);
    const Conv conv{{{3, 3}, {1, 1}, {1, 1}, {1, 1}, {6, 6}}, 1, {1, 1}, true};
    const Value sums =
        b.emit(conv, {b.parameter(x.type()), b.constant(t.random_tensor({32, 3, 3, 64}, DType::i8, {-128, 127}))});
    graph.outputs = {b.mul(b.cast(sums, DType::f32), 0.5)};
    Schedule schedule = cpu::schedule_for_cpu(graph);
    const Step& step = schedule.steps.front();
    const cpu::StepFormat format = cpu::choose_formats(schedule, {}).front();
    EXPECT_TRUE(cpu::suits_amx(step, format));

    const cpu::ThreadCountScope scope(2, cpu::ThreadPool::openmp);
    const cpu::Kernel kernel = cpu::onednn_kernel(step, format, schedule.buffers);
    const cpu::Launch launch = kernel({});
    EXPECT_THAT(launch.tactic, testing::StartsWith("onednn"));
    Tensor y(DType::f32, {1, 6, 6, 32});
    const std::array<const void*, 2> inputs = {x.data(), schedule.buffers[step.inputs[1]].constant.data()};
    launch.run({inputs, y.data(), cpu::allocate(launch.scratch_bytes).get()});
    EXPECT_TRUE(y.bytes() == evaluate(graph, Tensors{x}, {}).front().bytes());
  }
}

TEST(Cpu, FunctionsAreRightToAFewUnitsInTheLastPlace) {
  std::vector<float> numbers = {NAN, INFINITY, -INFINITY, 0, 1, -1};
  for (std::uint32_t bits = 1; bits < 0x7f800000; bits += 49'999) {
    numbers.insert(numbers.end(), {std::bit_cast<float>(bits), -std::bit_cast<float>(bits)});
  }
  const Tensor x = Tensor::of<float>({std::ssize(numbers)}, numbers);
  for (const Fn fn : {Fn::exp, Fn::expm1, Fn::log, Fn::log1p, Fn::sigmoid, Fn::tanh, Fn::erf}) {
    Case t(cpu_target);
    const auto program = t.compile({t.b.apply(fn, {t.input_holding(x)})});
    const auto actual = t.execute(*program->executor(), {x}, {}).front().to_vector<float>();
    const auto exact = constant_of(t.b.apply(fn, {t.b.constant(x.cast(DType::f64))}))->to_vector<float>();
    for (size_t i = 0; i < numbers.size(); ++i) {
      if (actual[i] == exact[i] || (std::isnan(actual[i]) && std::isnan(exact[i]))) continue;
      const float allowed =
          4 * std::numeric_limits<float>::epsilon() * std::abs(exact[i]) + std::numeric_limits<float>::min();
      ASSERT_NEAR(actual[i], exact[i], allowed) << format("{}({})", name_of(fn), numbers[i]);
    }
  }
}

TEST(Cpu, GeluIsRightNearZeroAndInItsTails) {
  for (const bool approximates : {false, true}) {
    Case t(cpu_target);
    const Tensor x = t.random_tensor({20'000}, DType::f32, {-8, 8});
    const auto program = t.compile({gelu(t.b, t.input_holding(x), approximates)});
    const auto actual = t.execute(*program->executor(), {x}, {}).front().to_vector<double>();
    const auto exact = constant_of(gelu(t.b, t.b.constant(x.cast(DType::f64)), approximates))->to_vector<double>();
    for (size_t i = 0; i < exact.size(); ++i) ASSERT_NEAR(actual[i], exact[i], 2e-7 * std::abs(x.data<float>()[i]));
  }
}

TEST(Cpu, OneIndexForAWholeStepIsChecked) {
  Case t(cpu_target);
  const Value table = t.input({5, 3, 40});
  const Value index = t.input({}, DType::i32, {0, 4});
  const Value sums = t.b.matmul(t.input({3, 16}), t.weight({16, 40}));
  const auto program = t.compile({t.b.add(sums, t.b.gather(table, index, 0)), relu(t.b, t.b.gather(table, index, 0))});
  Tensors inputs = t.random_inputs({});
  t.expect_reference_results(*program->executor(), inputs, {});
  for (const int bad : {-1, 5}) {
    inputs[1] = Tensor::of<std::int32_t>({}, {bad});
    EXPECT_THROW(t.execute(*program->executor(), inputs, {}), Error);
  }
}

TEST(Cpu, FlatRegionsKeepTheirTiesForAPeakSearch) {
  Case t(cpu_target);
  const Tensor flat = Tensor::of<float>({1, 16, 16, 16}, std::vector<float>(4096, 0.3F));
  const Value heat = convolution(t.b, t.input_holding(flat), t.weight({16, 3, 3, 16}), 1, {});
  t.matches_reference(t.b.equal(heat, max_pool(t.b, heat, {3, 3}, {.padding = Padding::same_upper})));
}

TEST(Cpu, ProgressCanStopABuild) {
  Graph graph;
  Builder b(graph);
  graph.outputs = {b.softmax(b.softmax(b.parameter({DType::f32, {4, 4}}), 0), 1)};
  const auto stop = [](std::string_view /*stage*/, size_t done, size_t total) {
    EXPECT_EQ(total, 2);
    if (done == 1) throw std::domain_error("stop");
  };
  EXPECT_THROW(cpu::compile(graph, {.progress = stop}), std::domain_error);
}

TEST(Cpu, ALargeBatchRunsInSlices) {
  Case t(cpu_target);
  const Value x = t.input({t.symbol("batch", {29}), 512, 1});
  const Value shift = t.input({512});
  const Value wide = t.b.softmax(t.b.add(t.b.mul(x, t.weight({512})), shift), 1);
  const auto program = t.compile({t.b.reduce(Fn::max, wide, {2}, false), t.b.cast(x, DType::f64)});
  const Bindings sizes = {{"batch", 29}};
  EXPECT_LT(program->arena_bytes(sizes), 16 * 512 * 512 * sizeof(float));
  t.expect_reference_results(*program->executor(), t.random_inputs(sizes), sizes);
}

}  // namespace
}  // namespace ingot::test
