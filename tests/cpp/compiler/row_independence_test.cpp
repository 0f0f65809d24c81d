#include "passes/row_independence.hpp"

#include <gmock/gmock.h>

#include "ops/control_flow.hpp"
#include "ops/effects.hpp"
#include "ops/lists.hpp"
#include "ops/ordering.hpp"

namespace ingot {
namespace {

using Make = std::function<Value(Builder&, Value)>;

/// `make` gets float32[batch, 6].
RowProof proof_of(const Make& make) {
  Graph graph;
  Builder b(graph);
  graph.outputs = {make(b, b.parameter({DType::f32, {Dim::symbol("batch"), 6}}))};
  return prove_rows_independent(graph, b.finish_checks());
}

bool proved(const Make& make) { return proof_of(make).obstacle.empty(); }

Dim rows_of(Value x) { return x.shape().front(); }

TEST(RowIndependence, HoldsAlongOtherAxes) {
  EXPECT_TRUE(proved([](Builder& b, Value x) { return b.softmax(b.concat({x, b.reverse(x, {1})}, 1), 1); }));
  EXPECT_TRUE(proved([](Builder& b, Value x) { return b.add(x, b.iota(DType::f32, x.shape(), 1)); }));
  EXPECT_TRUE(proved([](Builder& b, Value x) { return argsort(b, cumulative(b, Combine::add, x, 1)); }));
  EXPECT_TRUE(proved([](Builder& b, Value x) { return b.mul(x, b.parameter({DType::f32, {}})); }));
}

TEST(RowIndependence, FailsAlongTheRows) {
  EXPECT_FALSE(proved([](Builder& b, Value x) { return b.softmax(x, 0); }));
  EXPECT_FALSE(proved([](Builder& b, Value x) { return b.sub(x, b.reduce(Fn::max, x, {0}, true)); }));
  EXPECT_FALSE(proved([](Builder& b, Value x) { return b.reverse(x, {0}); }));
  EXPECT_FALSE(proved([](Builder& b, Value x) { return cumulative(b, Combine::add, x, 0); }));
  EXPECT_FALSE(proved([](Builder& b, Value x) { return b.add(x, b.iota(DType::f32, x.shape(), 0)); }));
  EXPECT_FALSE(proved([](Builder& b, Value x) { return b.div(x, b.size_value(rows_of(x), DType::f32)); }));
  EXPECT_FALSE(proved([](Builder& b, Value x) { return b.matmul(x, b.transpose(x, {1, 0})); }));
  EXPECT_FALSE(proved([](Builder& b, Value x) { return b.gather(x, b.cast(x, DType::i32), 0); }));
  EXPECT_FALSE(proved([](Builder& b, Value x) { return b.pad(x, {1, 0}, {-1, 0}, 0); }));
  EXPECT_FALSE(proved([](Builder& b, Value x) { return b.add(x, b.iota(DType::f32, {4, 6}, 0)); }));
  EXPECT_FALSE(proved([](Builder& b, Value x) { return b.concat({x, x}, 0); }));
}

TEST(RowIndependence, FollowsRowsThroughReshapesAndTransposes) {
  const auto time_major = [](Builder& b, Value x) {
    return b.softmax(b.reshape(b.transpose(b.reshape(x, {rows_of(x), 2, 3}), {1, 0, 2}), {2 * rows_of(x), 3}), 1);
  };
  EXPECT_TRUE(proved(
      [&](Builder& b, Value x) { return b.transpose(b.reshape(time_major(b, x), {2, rows_of(x), 3}), {1, 0, 2}); }));
  EXPECT_FALSE(proved([&](Builder& b, Value x) { return b.reshape(time_major(b, x), x.shape()); }));
  EXPECT_FALSE(proved([&](Builder& b, Value x) {
    return b.reshape(b.add(b.reshape(x, {2 * rows_of(x), 3}), time_major(b, x)), x.shape());
  }));
  EXPECT_FALSE(proved([](Builder& b, Value x) { return b.transpose(b.reshape(x, {6, rows_of(x)}), {1, 0}); }));
}

TEST(RowIndependence, JoinsTheSymbolsOfInputsThatMeet) {
  const Dim other = Dim::symbol("other");
  const RowProof joined =
      proof_of([&](Builder& b, Value x) { return b.concat({x, b.parameter({DType::f32, {other, 6}})}, 1); });
  EXPECT_EQ(joined.obstacle, "");
  EXPECT_EQ(joined.counts.size(), 2);
  const RowProof apart = proof_of(
      [&](Builder& b, Value x) { return b.matmul(x, b.transpose(b.parameter({DType::f32, {other, 6}}), {1, 0})); });
  EXPECT_EQ(apart.obstacle, "");
  EXPECT_THAT(apart.counts, testing::ElementsAre(Dim::symbol("batch")));
}

TEST(RowIndependence, AGoodRowCannotCoverForABadOne) {
  const auto asserting = [](const Make& condition) {
    return proved([&](Builder& b, Value x) { return b.emit(After{}, {x, b.emit(Assert{"no"}, {condition(b, x)})}); });
  };
  const auto over_all = [](Builder& b, Fn fn, Value x) { return b.reduce(fn, x, {0, 1}, false); };
  EXPECT_TRUE(asserting([&](Builder& b, Value x) { return over_all(b, Fn::min, b.less(x, 4)); }));
  EXPECT_TRUE(asserting([&](Builder& b, Value x) { return b.less(over_all(b, Fn::max, x), 4); }));
  EXPECT_FALSE(asserting([&](Builder& b, Value x) { return over_all(b, Fn::max, b.less(x, 4)); }));
  EXPECT_FALSE(asserting([&](Builder& b, Value x) { return b.less(over_all(b, Fn::min, x), 4); }));
  EXPECT_FALSE(asserting([&](Builder& b, Value x) { return b.less(over_all(b, Fn::add, x), 4); }));
  EXPECT_FALSE(proved([](Builder& b, Value x) {
    b.checks.non_negative(rows_of(x) - 2, "too few", {});
    return x;
  }));
}

TEST(RowIndependence, EveryRowTakesTheSameTurns) {
  const auto looping = [](const Make& limit, int64_t axis) {
    return proved([&](Builder& b, Value x) {
      const Value last = b.cast(limit(b, x), DType::i64);
      const Values state = rolled_loop(
          b, {b.scalar(0, DType::i64), x, b.emit(EmptyList{}, {})},
          [&](const Values& now) { return b.less(now[0], last); },
          [&](const Values& now) {
            return Values{b.add(now[0], 1), b.softmax(now[1], axis), b.emit(InsertItem{}, {now[2], now[1]})};
          });
      return b.emit(GetItem{x.type()}, {state[2], b.scalar(0, DType::i64)});
    });
  };
  const auto given = [](Builder& b, Value /*x*/) { return b.parameter({DType::i64, {}}); };
  EXPECT_TRUE(looping(given, 1));
  EXPECT_FALSE(looping(given, 0));
  EXPECT_FALSE(looping([](Builder& b, Value x) { return b.reduce(Fn::max, x, {0, 1}, false); }, 1));
}

TEST(RowIndependence, FailsWithState) {
  EXPECT_FALSE(proved([](Builder& b, Value x) { return b.add(x, b.emit(ReadState{"n"}, {b.scalar(0, DType::f32)})); }));
}

}  // namespace
}  // namespace ingot
