// Graphs that need the interpreter between their kernels.
#include <gmock/gmock.h>

#include <algorithm>

#include "backend/harness.hpp"
#include "flow/program.hpp"
#include "ops/control_flow.hpp"
#include "ops/effects.hpp"
#include "ops/lists.hpp"

namespace ingot::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

Value sum_of(Builder& b, Value x) { return b.reduce(Fn::add, x, first_integers(x.rank()), false); }

size_t count_steps(const Run& run, std::string_view op) {
  return std::ranges::count_if(run.steps, [&](const StepReport& step) { return std::ranges::count(step.ops, op) > 0; });
}

/// h = tanh(x[i] + h @ w), with every h kept in a list.
Value recurrence(Case& t, const Dim& length) {
  Builder& b = t.b;
  const Value x = t.input({length, 3, 16});
  const Value w = t.weight({16, 16}, DType::f32, {-0.2, 0.2});
  const Value count = b.size_value(length, DType::i32);
  const Value list = b.emit(ResizeList{}, {b.emit(EmptyList{}, {}), count});
  const Values last = while_loop(
      b, {b.scalar(0, DType::i32), t.weight({3, 16}), list}, [&](const Values& s) { return b.less(s[0], count); },
      [&](const Values& s) -> Values {
        const Value h = b.apply(Fn::tanh, {b.add(b.gather(x, s[0], 0), b.matmul(s[1], w))});
        return {b.add(s[0], 1), h, b.emit(SetItem{}, {s[2], s[0], h})};
      });
  return b.emit(JoinList{.type = x.type()}, {last[2]});
}

BACKEND_TEST(loop_fills_a_list) {
  const Run run = t.matches_reference(recurrence(t, t.symbol("length", {0, 1, 9})));
  EXPECT_EQ(count_steps(run, "while"), 1);
  for (const StepReport& step : run.steps) {
    if (step.ops.front() == "less") {
      EXPECT_FALSE(step.on_gpu) << "the host would wait for the loop's condition";
    }
    if (std::ranges::count(step.ops, "matmul") > 0) {
      EXPECT_EQ(step.on_gpu, t.target.on_gpu);
    }
  }
}

BACKEND_TEST(short_loop_is_unrolled) { EXPECT_EQ(count_steps(t.matches_reference(recurrence(t, 4)), "while"), 0); }

BACKEND_TEST(loop_grows_its_state) {
  Builder& b = t.b;
  const Value x = t.input({t.symbol("rows", {1, 5}), 2}, DType::i32, {1, 3});
  t.matches_reference(while_loop(
      b, {x}, [&](const Values& s) { return b.less(sum_of(b, s[0]), 200); },
      [&](const Values& s) -> Values { return {b.concat({s[0], b.add(x, 1)}, 0)}; }));
}

BACKEND_TEST(branches_differ_in_size) {
  Builder& b = t.b;
  const Dim rows = t.symbol("rows", {2, 7, 0});
  const Value x = t.input({rows, 4});
  const Values chosen = if_else(
      b, b.less(b.size_value(rows, DType::i32), 5), [&]() -> Values { return {b.concat({x, x}, 0)}; },
      [&]() -> Values { return {b.narrow(b.apply(Fn::exp, {x}), 0, 1, 5)}; });
  t.matches_reference(b.mul(chosen[0], 2));
}

BACKEND_TEST(sizes_come_from_data) {
  Builder& b = t.b;
  const Value x = t.input({8, 6});
  const Value ends = t.input({2}, DType::i64, {-9, 9});
  const Shape sizes = b.sizes_of(b.concat({b.add(ends, 1), b.constant(Tensor::of<int64_t>({1}, {-1}))}, 0));
  EXPECT_EQ(sizes[2], Dim(-1));
  const Value rows = b.slice(x, {{.axis = 0, .stop = sizes[0]}});
  const Value columns = b.slice(x, {{.axis = 1, .start = sizes[1]}});
  t.matches_reference({b.apply(Fn::exp, {rows}), sum_of(b, columns), b.shape_of(rows, DType::i32)});
}

BACKEND_TEST(sizes_stay_short_through_a_chain_of_slices) {
  Value x = t.input({t.symbol("rows", {3, 60}), 2});
  for (int cut = 0; cut < 12; ++cut) {
    const Shape ends =
        t.b.sizes_of(t.b.mul(t.input({2}, DType::i32, {1, 2}), t.b.constant(Tensor::of<int>({2}, {1, -1}))));
    x = t.b.slice(x, {{.axis = 0, .start = ends[0], .stop = ends[1]}});
    ASSERT_LT(x.type().text().size(), 200);
  }
  t.matches_reference(t.b.mul(x, 2));
}

BACKEND_TEST(small_sizes_come_from_large_numbers) {
  Builder& b = t.b;
  constexpr int64_t large = 1'700'000'000'000;
  const Value start = t.input_holding(Tensor::of<int64_t>({}, {large}));
  const Value stop = t.input_holding(Tensor::of<int64_t>({}, {large + 5}));
  const Value times = b.range(start, stop, b.scalar(1, DType::i64));
  const Value steps = b.iota(DType::i32, b.sizes_of(b.apply(Fn::floor_mod, {stop, 10})));
  const Tensors results = t.execute(*t.compile({times, steps})->executor(), t.random_inputs({}), {});
  EXPECT_THAT(results[0].to_vector<int64_t>(), ElementsAre(large, large + 1, large + 2, large + 3, large + 4));
  EXPECT_THAT(results[1].to_vector<int>(), ElementsAre(0, 1, 2, 3, 4));
}

BACKEND_TEST(failures_name_their_cause_and_leave_the_executor_usable) {
  Builder& b = t.b;
  const Value index = b.parameter({DType::i32, {}});
  const Value token = b.emit(Assert{"the index must be small"}, {b.less(index, 100)});
  const Value picked = b.gather(t.weight({4}), b.emit(After{}, {index, token}), 0);
  const auto program = t.compile({picked, b.narrow(t.weight({2}), 0, 0, b.count_of(b.max(b.sub(index, 10), 0)))});
  const auto executor = program->executor();
  const auto run = [&](int value) { t.expect_reference_results(*executor, {Tensor::of<int>({}, {value})}, {}); };
  const auto fails = [&](int value) { t.execute(*executor, {Tensor::of<int>({}, {value})}, {}); };
  EXPECT_THAT([&] { fails(100); }, ThrowsMessage<Error>(HasSubstr("the index must be small")));
  EXPECT_THAT([&] { fails(13); }, ThrowsMessage<Error>(HasSubstr("do not fit in an axis of size 2")));
  EXPECT_THAT([&] { fails(4); }, ThrowsMessage<Error>(HasSubstr("an index lies outside")));
  run(3);
}

BACKEND_TEST(state_lasts_until_it_is_reset) {
  Builder& b = t.b;
  const Value step = b.parameter({DType::i32, {2}});
  const Value total = b.add(b.emit(ReadState{"total"}, {b.constant(Tensor::of<int>({2}, {10, 20}))}), step);
  b.emit_all(WriteState{"total"}, {total});
  const auto program = t.compile({total, b.gather(t.weight({4}), step, 0)});
  const auto executor = program->executor();
  const auto add = [&](Executor& to, int amount) {
    return t.execute(to, {Tensor::of<int>({2}, {amount, 1})}, {}).front().to_vector<int>();
  };
  EXPECT_THAT(add(*executor, 1), ElementsAre(11, 21));
  EXPECT_THROW(add(*executor, 9), Error);
  EXPECT_THAT(add(*executor, 2), ElementsAre(13, 22));
  EXPECT_THAT(add(*program->executor(), 2), ElementsAre(12, 21));
  dynamic_cast<flow::Executor&>(*executor).reset_state();
  EXPECT_THAT(add(*executor, 3), ElementsAre(13, 21));
}

BACKEND_TEST(strings_move_on_the_host) {
  Builder& b = t.b;
  const Value words = b.constant(Tensor::of_strings({3}, std::vector<std::string>{"a", "", "ccc"}));
  const Value indices = b.parameter({DType::i32, {2}});
  const Value picked = b.select(b.less(indices, 2), b.gather(words, indices, 0), b.narrow(words, 0, 1, 1));
  const auto program = t.compile({b.concat({picked, words}, 0)});
  const Tensor result = t.execute(*program->executor(), {Tensor::of<int>({2}, {0, 2})}, {}).front();
  EXPECT_THAT(std::vector(result.strings().begin(), result.strings().end()), ElementsAre("a", "", "a", "", "ccc"));
}

}  // namespace
}  // namespace ingot::test
