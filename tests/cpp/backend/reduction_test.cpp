#include <cmath>

#include "backend/harness.hpp"
#include "ops/activations.hpp"
#include "ops/spatial.hpp"

namespace ingot::test {
namespace {

struct ReductionRow {
  std::string_view name;
  Shape shape;
  Ints axes;
};

void sums_and_extremes(Case& t, const ReductionRow& row) {
  const Value x = t.input(row.shape, DType::f32, {-0.5, 1});
  t.matches_reference(
      {t.b.mean(x, row.axes, true), t.b.reduce(Fn::max, x, row.axes, false), t.b.reduce(Fn::min, x, row.axes, false)});
}

[[maybe_unused]] const bool reductions_added = add_cases<ReductionRow>("reduce",
                                                                       {{"short_rows", {3001, 3}, {1}},
                                                                        {"medium_rows", {131, 100}, {1}},
                                                                        {"long_rows", {5, 20'011}, {1}},
                                                                        {"few_columns", {5003, 3}, {0}},
                                                                        {"many_columns", {37, 2500}, {0}},
                                                                        {"middle_axis", {6, 50, 21}, {1}},
                                                                        {"outer_and_inner_axes", {9, 20, 33}, {0, 2}},
                                                                        {"pixels", {2, 28, 28, 96}, {1, 2}},
                                                                        {"everything", {7, 11, 130}, {0, 1, 2}},
                                                                        {"one_element", {40, 1, 3}, {1}}},
                                                                       sums_and_extremes);

BACKEND_TEST(reducing_nothing_gives_the_identity) {
  const Value x = t.input({t.symbol("rows", {0, 1, 5}), t.symbol("columns", {0, 1, 18})}, DType::f32, {0.5, 1.5});
  Values results;
  for (const Fn fn : {Fn::add, Fn::mul, Fn::min, Fn::max}) results.push_back(t.b.reduce(fn, x, {1}, false));
  results.push_back(t.b.reduce(Fn::add, x, {0}, false));
  t.matches_reference(results);
}

BACKEND_TEST(reductions_of_other_types) {
  Values results;
  for (const DType dtype : {DType::i8, DType::u16, DType::i32, DType::i64, DType::f16, DType::f64}) {
    const Value x = t.input({19, 45}, dtype, {0, 100});
    results.insert(results.end(), {t.b.reduce(Fn::add, x, {1}, false), t.b.reduce(Fn::max, x, {0}, false)});
  }
  const Value flags = t.input({70, 3}, DType::boolean);
  results.insert(results.end(), {t.b.reduce(Fn::min, flags, {1}, false), t.b.reduce(Fn::max, flags, {1}, false),
                                 t.b.reduce(Fn::mul, t.input({4, 40}, DType::i32, {1, 3}), {1}, false)});
  t.matches_reference(results);
}

BACKEND_TEST(long_sums_stay_accurate) {
  const Value x = t.input({1'000'000, 2}, DType::f32, {0.1, 0.1001});
  t.matches_reference({t.b.mean(x, {0}, false), t.b.mean(x, {0, 1}, false)});
}

BACKEND_TEST(extremes_keep_nan) {
  Tensor data = t.random_tensor({4, 100});
  data.data<float>()[0] = data.data<float>()[150] = data.data<float>()[299] = NAN;
  const Value x = t.input_holding(data);
  t.matches_reference({t.b.reduce(Fn::max, x, {1}, false), t.b.reduce(Fn::min, x, {0}, false),
                       max_pool(t.b, t.b.reshape(x, {1, 4, 25, 4}), {2, 2}, {})});
}

BACKEND_TEST(a_norm_is_one_step) {
  const Value x = t.input({t.symbol("rows", {0, 1, 33}), 300});
  const Value squares = t.b.reduce(Fn::add, t.b.mul(x, x), {1}, false);
  EXPECT_EQ(t.matches_reference(t.b.apply(Fn::sqrt, {squares})).step_count(), 1);
}

BACKEND_TEST(a_reduction_reads_through_movements) {
  const Value x = t.input({20, 30});
  const Value picked = t.b.gather(x, t.input({6, 50}, DType::i32, {0, 19}), 0);
  t.matches_reference({t.b.reduce(Fn::add, picked, {1}, false),
                       t.b.reduce(Fn::max, t.b.pad(x, {1, 2}, {3, 4}, 0.9), {1}, false),
                       t.b.reduce(Fn::add, t.b.broadcast_to(t.input({20, 1}), {20, 1100}), {1}, false)});
}

BACKEND_TEST(places_of_extremes) {
  const Value x = t.input({t.symbol("rows", {1, 17}), 1001});
  const Value with_ties = t.input({40, 9}, DType::i32, {0, 3});
  t.matches_reference({t.b.arg_reduce(Fn::max, x, 1, false), t.b.arg_reduce(Fn::min, x, 0, true),
                       t.b.arg_reduce(Fn::max, with_ties, 1, false),
                       t.b.arg_reduce(Fn::max, with_ties, 1, false, true)});
}

BACKEND_TEST(softmax_of_a_biased_input_is_one_step) {
  const Value x = t.input({t.symbol("rows", {0, 1, 33}), 1001});
  EXPECT_EQ(t.matches_reference(t.b.softmax(t.b.add(x, t.weight({1001})), -1)).step_count(), 1);
}

BACKEND_TEST(softmax_along_each_axis) {
  const Value x = t.input({3, 40, t.symbol("classes", {0, 1, 2, 10, 2100})}, DType::f32, {-5, 5});
  t.matches_reference({t.b.softmax(x, 0), t.b.softmax(x, 1), t.b.softmax(x, 2), t.b.log_softmax(x, 2)});
}

BACKEND_TEST(softmax_of_large_and_masked_logits) {
  const Value x = t.input({8, 50}, DType::f32, {500, 505});
  const Value is_kept = t.b.less(t.b.iota(DType::i32, {8, 50}, 1), 20);
  t.matches_reference(t.b.softmax(t.b.select(is_kept, x, -HUGE_VAL), 1));
}

BACKEND_TEST(softmax_of_other_types) {
  t.matches_reference({t.b.softmax(t.input({5, 70}, DType::f16), 1), t.b.softmax(t.input({5, 70}, DType::f64), 1)});
}

BACKEND_TEST(layer_and_response_norms) {
  const Value x = t.input({t.symbol("batch", {0, 1, 3}), 10, 96});
  t.matches_reference({normalize(t.b, x, moments(t.b, x, {2}), 1e-5, t.weight({96}), t.weight({96})),
                       local_response_norm(t.b, x, 2, 2, 1, 0.1, 0.75)});
}

struct PoolRow {
  std::string_view name;
  Shape image;  ///< Without the batch.
  Ints kernel;
  WindowOptions window;
  DType dtype = DType::f32;
};

void pools(Case& t, const PoolRow& row) {
  Shape shape = row.image;
  shape.insert(shape.begin(), t.symbol("batch", {0, 1, 3}));
  const Value x = t.input(shape, row.dtype, {-100, 50});
  Values results = {max_pool(t.b, x, row.kernel, row.window)};
  if (is_float(row.dtype)) {
    for (const bool count_padding : {false, true}) {
      results.push_back(average_pool(t.b, x, row.kernel, row.window, count_padding));
    }
  }
  t.matches_reference(results);
}

[[maybe_unused]] const bool pools_added =
    add_cases<PoolRow>("pool",
                       {{"halving", {16, 16, 32}, {2, 2}, {.strides = {2, 2}}},
                        {"overlapping", {29, 30, 64}, {3, 3}, {.strides = {2, 2}, .before = {1, 1}, .after = {1, 1}}},
                        {"same_size", {9, 11, 24}, {3, 3}, {.padding = Padding::same_upper}},
                        {"one_channel", {20, 41, 1}, {3, 2}, {.strides = {1, 2}, .padding = Padding::same_lower}},
                        {"ceil_mode", {10, 13, 3}, {3, 3}, {.strides = {2, 3}, .ceil_mode = true}},
                        {"dilated", {12, 12, 5}, {2, 3}, {.dilations = {3, 2}, .before = {1, 0}, .after = {0, 2}}},
                        {"whole_image", {7, 7, 100}, {7, 7}, {}},
                        {"1d", {50, 6}, {5}, {.strides = {3}, .padding = Padding::same_upper}},
                        {"3d", {5, 6, 7, 4}, {2, 2, 3}, {.strides = {2, 1, 2}, .padding = Padding::same_upper}},
                        {"bytes", {9, 9, 20}, {3, 3}, {.padding = Padding::same_upper}, DType::i8}},
                       pools);

}  // namespace
}  // namespace ingot::test
