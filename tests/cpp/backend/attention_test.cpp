#include "ops/attention.hpp"

#include <cmath>
#include <limits>

#include "backend/harness.hpp"

namespace ingot::test {
namespace {

constexpr double lowest_float = std::numeric_limits<float>::lowest();

struct HeadsRow {
  std::string_view name;
  int64_t heads;
  int64_t key_heads;
  int64_t depth;
  int64_t value_depth;
};

void attends(Case& t, const HeadsRow& row) {
  const Dim batch = t.symbol("batch", {0, 2});
  const Dim keys = t.symbol("keys", {0, 1, 141});
  const Value q = t.input({batch, t.symbol("queries", {1, 70}), row.heads, row.depth}, DType::f32, {-2, 2});
  const Value k = t.input({batch, keys, row.key_heads, row.depth}, DType::f32, {-2, 2});
  const Value v = t.input({batch, keys, row.key_heads, row.value_depth});
  t.matches_reference(attention(t.b, {1 / std::sqrt(row.depth)}, q, k, v));
}

[[maybe_unused]] const bool heads_added = add_cases<HeadsRow>("attention",
                                                              {{"of_depth_32", 2, 2, 32, 32},
                                                               {"of_depth_64", 2, 2, 64, 64},
                                                               {"of_depth_128", 1, 1, 128, 128},
                                                               {"of_odd_depths", 3, 3, 5, 19},
                                                               {"with_grouped_heads", 4, 2, 16, 16},
                                                               {"with_one_key_head", 3, 1, 80, 24}},
                                                              attends);

/// Attention of two items and two heads over themselves.
Value self_attention(Case& t, const Attention& op, const Dim& tokens, Value bias) {
  const Shape shape = {2, tokens, 2, 32};
  return attention(t.b, op, t.input(shape), t.input(shape), t.input(shape), bias);
}

BACKEND_TEST(attention_with_each_shape_of_bias) {
  const Dim n = t.symbol("tokens", {1, 67});
  Values results;
  for (const Shape& shape : std::vector<Shape>{{2, 1, 1, n}, {1, 2, n, n}, {2, 1, n, n}, {n, 1}, {2, 2, n, n}}) {
    results.push_back(self_attention(t, {0.3}, n, t.input(shape, DType::f32, {-3, 3})));
  }
  t.matches_reference(results);
}

BACKEND_TEST(attention_with_causal_masks) {
  const Dim n = t.symbol("tokens", {1, 200});
  const Value row = t.b.iota(DType::i32, {n, 1}, 0);
  const Value column = t.b.iota(DType::i32, {1, n}, 1);
  const auto masked = [&](Value is_seen) {
    return self_attention(t, {0.2}, n, t.b.select(is_seen, t.b.scalar(0, DType::f32), -HUGE_VAL));
  };
  t.matches_reference({masked(t.b.less_equal(column, row)), masked(t.b.less_equal(row, column))});
}

BACKEND_TEST(attention_with_rows_that_see_nothing) {
  const Value is_seen = t.b.less(t.b.iota(DType::i32, {1, 90}, 1), t.b.sub(t.b.iota(DType::i32, {90, 1}, 0), 3));
  const auto mask = [&](double fill) { return t.b.select(is_seen, t.b.scalar(0, DType::f32), fill); };
  t.matches_reference({self_attention(t, {0.2, true}, 90, mask(-HUGE_VAL)),
                       self_attention(t, {0.2, false}, 90, mask(-HUGE_VAL)),
                       self_attention(t, {0.2, true}, 90, mask(lowest_float))});
}

BACKEND_TEST(attention_over_many_tiles) {
  const Shape shape = {t.symbol("batch", {t.target.on_gpu ? 48 : 2}), 150, 3, 40};
  t.tune_for("batch", 256);
  t.matches_reference(attention(t.b, {0.2}, t.input(shape), t.input(shape), t.input(shape)));
}

BACKEND_TEST(attention_between_products) {
  const Dim batch = t.symbol("batch", {1, 3});
  const Dim n = t.symbol("tokens", {3, 40});
  const Value packed = t.b.matmul(t.input({batch, n, 64}), t.weight({64, 384}, DType::f32, {-0.2, 0.2}));
  const auto part = [&](int64_t i) { return t.b.reshape(t.b.narrow(packed, 2, 128 * i, 128), {batch, n, 2, 64}); };
  const Value mixed = attention(t.b, {0.125}, part(0), part(1), part(2), t.input({batch, 1, 1, n}));
  t.matches_reference(t.b.matmul(t.b.reshape(mixed, {batch, n, 128}), t.weight({128, 64})));
}

BACKEND_TEST(attention_of_moved_operands_with_an_epilogue) {
  const Dim keys = t.symbol("keys", {1, 75});
  const Value q = t.b.transpose(t.input({2, 3, 9, 16}), {0, 2, 1, 3});
  const Value k = t.b.transpose(t.input({2, 3, 16, keys}), {0, 3, 1, 2});
  const Value v = t.b.broadcast_to(t.b.reverse(t.input({1, keys, 3, 16}), {3}), {2, keys, 3, 16});
  t.matches_reference(t.b.mul(attention(t.b, {-0.5}, q, k, v), t.input({2, 9, 3, 1})));
}

BACKEND_TEST(attention_of_other_types) {
  const auto of_type = [&](DType dtype) {
    const Value x = t.input({1, 10, 2, 8}, dtype);
    return attention(t.b, {0.5}, x, x, x);
  };
  t.matches_reference({of_type(DType::f16), of_type(DType::f64)});
}

}  // namespace
}  // namespace ingot::test
