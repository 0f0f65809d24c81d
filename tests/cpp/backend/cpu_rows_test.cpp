// The CPU's own ways along rows: folds as generated code, short top-k lists, and pools taken one axis at a time.
#include <gmock/gmock.h>

#include <cmath>

#include "backend/cpu/processor.hpp"
#include "backend/harness.hpp"
#include "ops/ordering.hpp"
#include "ops/spatial.hpp"

namespace ingot::test {
namespace {

constexpr Target cpu_target = {"cpu", false, Precision::fp32};

void expect_generated_code(const Run& run) {
  if (!cpu::processor().runs_generated_code()) return;
  for (const StepReport& step : run.steps) EXPECT_THAT(step.tactic, testing::StartsWith("vector"));
}

/// Few distinct values, so that ties abound, and NaN in every third row.
Value with_ties_and_nan(Case& t, int64_t rows, int64_t columns) {
  Tensor x = t.random_tensor({rows, columns}, DType::i32, {-9, 9}).cast(DType::f32);
  for (int64_t row = 0; row < rows; row += 3) x.data<float>()[row * columns + (row * 7 + 1) % columns] = NAN;
  return t.input_holding(x);
}

TEST(CpuRows, RowsOfAVocabularysLengthAreFolded) {
  Case t(cpu_target);
  const Value x = t.input({2, t.symbol("words", {16384, 16385, 50257})}, DType::f32, {-8, 8});
  expect_generated_code(t.matches_reference({t.b.softmax(x, 1), t.b.log_softmax(x, 1)}));
}

TEST(CpuRows, ALongSumKeepsItsDigits) {
  Case t(cpu_target);
  t.matches_reference(t.b.reduce(Fn::add, t.input({3'000'001}, DType::f32, {0.1, 0.1}), {0}, false));
}

TEST(CpuRows, ExtremesAndTheirPlacesAreFolded) {
  for (const int64_t columns : {9, 64, 203}) {
    Case t(cpu_target);
    const Value x = with_ties_and_nan(t, 70, columns);
    const Value whole = t.input({70, columns}, DType::i32, {-2e9, 2e9});
    Values results = {t.b.reduce(Fn::min, x, {1}, false)};
    for (const Fn fn : {Fn::add, Fn::min, Fn::max}) results.push_back(t.b.reduce(fn, whole, {1}, false));
    results.push_back(t.b.arg_reduce(Fn::max, x, 1, false, false));
    results.push_back(
        t.b.arg_reduce(Fn::min, t.b.reshape(with_ties_and_nan(t, 70, columns), {7, 10, columns}), 2, true, true));
    t.matches_reference(results);
  }
}

TEST(CpuRows, ShortTopListsKeepTiesInOrder) {
  for (const int64_t columns : {33, 97, 500}) {
    Case t(cpu_target);
    const Value x = with_ties_and_nan(t, 12, columns);
    Values places;
    for (const int64_t k : {1, 5, 32, 33}) {
      for (const bool greatest : {true, false}) places.push_back(top_k(t.b, x, k, greatest).indices);
    }
    t.matches_reference(places);
  }
}

TEST(CpuRows, AWideMaxPoolGoesOneAxisAtATime) {
  for (const int64_t channels : {1, 20}) {
    Case t(cpu_target);
    const Value x = t.input({2, t.symbol("height", {1, 19}), 23, channels});
    const Value y = max_pool(t.b, x, {9, 7}, {.strides = {2, 1}, .dilations = {1, 2}, .padding = Padding::same_upper});
    EXPECT_EQ(t.matches_reference(y).step_count(), 2);
  }
}

TEST(CpuRows, TransposesOfEveryWidthMatch) {
  for (const DType dtype : {DType::u8, DType::f16, DType::f32, DType::i64}) {
    Case t(cpu_target);
    const Value x =
        t.input({t.symbol("rows", {2, 3, 15, 16, 301}), t.symbol("columns", {2, 3, 17, 48})}, dtype, {0, 99});
    t.matches_reference(t.b.transpose(x, {1, 0}));
  }
}

}  // namespace
}  // namespace ingot::test
