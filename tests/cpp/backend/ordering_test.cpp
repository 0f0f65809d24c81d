// Scatters, scans, sorts, searches and suppression, at sizes on both sides of each change of kernel.
#include "ops/ordering.hpp"

#include <cmath>

#include "backend/harness.hpp"
#include "ops/suppression.hpp"

namespace ingot::test {
namespace {

struct TypeRow {
  const char* name;
  DType dtype;
  Interval interval;
};

void ranks_any_type(Case& t, const TypeRow& row) {
  const Value x = t.input({2, 2500}, row.dtype, row.interval);
  t.matches_reference({top_k(t.b, x, 7).indices, argsort(t.b, x)});
}

const bool types_added = add_cases<TypeRow>("ordering_ranks",
                                            {{"bool", DType::boolean, {}},
                                             {"i8", DType::i8, {-128, 127}},
                                             {"u16", DType::u16, {0, 65535}},
                                             {"i32", DType::i32, {-2e9, 2e9}},
                                             {"u32", DType::u32, {0, 4e9}},
                                             {"i64", DType::i64, {-9e18, 9e18}},
                                             {"u64", DType::u64, {0, 1.8e19}},
                                             {"f16", DType::f16, {}},
                                             {"f64", DType::f64, {}}},
                                            ranks_any_type);

BACKEND_TEST(ordering_top_k_for_any_k) {
  const Dim k = t.symbol("k", {0, 1, 256, 2048, 2049});
  const Value x = t.input({t.symbol("rows", {0, 3}), k + t.symbol("rest", {0, 5, 33000})});
  const auto [values, indices] = top_k(t.b, x, k);
  t.matches_reference({values, indices});
}

BACKEND_TEST(ordering_top_k_of_mostly_zeros) {
  const auto peaks = [&](const Shape& shape, double floor) { return t.b.max(t.b.sub(t.input(shape), floor), 0); };
  t.matches_reference({top_k(t.b, peaks({3, 16384}, 0.995), 100).indices,
                       top_k(t.b, peaks({1, 98304}, 0.9), 10).indices,
                       top_k(t.b, peaks({70000}, 0), 300, false).indices, top_k(t.b, peaks({500, 8}, 0), 2).indices});
}

BACKEND_TEST(ordering_top_k_of_values_that_gather_in_few_columns) {
  const auto with_peaks = [&](int64_t rows, int64_t hot_columns) {
    const Value is_hot = t.b.less(t.b.iota(DType::i32, {256}), static_cast<double>(hot_columns));
    return t.b.reshape(t.b.add(t.input({rows, 256}), t.b.select(is_hot, t.b.scalar(9, DType::f32), 0)), {-1});
  };
  // With every value equal in the rest of the row, the places decide.
  const Value with_ties = t.b.max(with_peaks(90, 1), 1);
  t.matches_reference({top_k(t.b, with_peaks(80, 50), 100).indices, top_k(t.b, with_peaks(40, 8), 20).indices,
                       top_k(t.b, with_ties, 200).indices,
                       top_k(t.b, t.b.iota(DType::f32, {t.symbol("n", {257, 30000})}), 128).indices});
}

BACKEND_TEST(ordering_nan_is_greatest_and_zeros_are_equal) {
  std::vector<float> values = {0.0F, NAN, -0.0F, INFINITY, -NAN, -1, 0.0F, -INFINITY};
  const Value few = t.input_holding(Tensor::of({8}, values));
  const Tensors got =
      t.execute(*t.compile({argsort(t.b, few), argsort(t.b, few, true)})->executor(), t.random_inputs({}), {});
  EXPECT_EQ(got[0].to_vector<int64_t>(), Ints({7, 5, 0, 2, 6, 3, 1, 4}));
  EXPECT_EQ(got[1].to_vector<int64_t>(), Ints({1, 4, 3, 0, 2, 6, 5, 7}));
  const Value many = t.b.tile(few, {50});
  t.matches_reference({top_k(t.b, many, 9).indices, top_k(t.b, many, 9, false).indices, argsort(t.b, many)});
}

BACKEND_TEST(ordering_long_sort) {
  t.matches_reference(argsort(t.b, t.input({t.symbol("n", {1, 8192, 8193, 140000})}, DType::i32, {-500, 500}), true));
}

BACKEND_TEST(ordering_search) {
  const Value steps = t.input({3, t.symbol("n", {0, 1, 300})}, DType::i32, {0, 2});
  const Value sorted = cumulative(t.b, Combine::add, steps, 1);
  const Value values = t.input({3, t.symbol("m", {0, 700})}, DType::i32, {-2, 320});
  t.matches_reference({searchsorted(t.b, sorted, values, false), searchsorted(t.b, sorted, values, true)});
}

struct CombineRow {
  const char* name;
  Combine combine;
  DType dtype;
  Interval interval;
};

std::vector<CombineRow> combinations_and(const CombineRow& other) {
  return {{"add", Combine::add, DType::f32, {}},
          {"add_u8", Combine::add, DType::u8, {0, 255}},
          {"mul", Combine::mul, DType::f32, {0.999, 1.001}},
          {"min_i64", Combine::min, DType::i64, {-1e15, 1e15}},
          {"max", Combine::max, DType::f32, {-2, -1}},
          {"max_bool", Combine::max, DType::boolean, {}},
          other};
}

void scans(Case& t, const CombineRow& row) {
  const Value along =
      t.input({t.symbol("rows", {0, 2}), t.symbol("n", {0, 1, 64, 65, 2049, 21001})}, row.dtype, row.interval);
  const Value across = t.input({3, 70, t.symbol("inner", {3, 700})}, row.dtype, row.interval);
  t.matches_reference({cumulative(t.b, row.combine, along, 1),
                       cumulative(t.b, row.combine, across, 1, {.exclusive = true, .reverse = true})});
}

const bool scans_added =
    add_cases("ordering_scan", combinations_and({"log_add_exp", Combine::log_add_exp, DType::f32, {-200, 200}}), scans);

void scatters(Case& t, const CombineRow& row) {
  const Dim count = t.symbol("count", {0, 256, 257, 10000});
  const Dim width = t.symbol("width", {0, 1, 19});
  const Value x = t.input({9 + t.symbol("untouched", {0, 300}), width}, row.dtype, row.interval);
  const Value indices = t.input({count}, row.dtype == DType::f32 ? DType::i32 : DType::i64, {0, 8});
  t.matches_reference(scatter(t.b, row.combine, x, {indices}, t.input({count, width}, row.dtype, row.interval)));
}

const bool scatters_added =
    add_cases("ordering_scatter", combinations_and({"replace", Combine::replace, DType::f32, {}}), scatters);

BACKEND_TEST(ordering_segments_drop_negative_ids) {
  const Dim count = t.symbol("count", {30, 3000});
  t.matches_reference(segment_reduce(t.b, Combine::add, t.input({count, 3}), t.input({count}, DType::i32, {-3, 4}), 6));
}

BACKEND_TEST(ordering_scatter_gives_the_same_bits_every_time) {
  const Value ids = t.input({20000}, DType::i32, {0, 4});
  const auto program = t.compile({segment_reduce(t.b, Combine::add, t.input({20000, 16}), ids, 5)});
  const auto executor = program->executor();
  const Tensors inputs = t.random_inputs({});
  const Tensor first = t.execute(*executor, inputs, {}).front();
  for (int run = 0; run < 4; ++run) EXPECT_TRUE(t.execute(*executor, inputs, {}).front().bytes() == first.bytes());
}

BACKEND_TEST(ordering_scatter_out_of_range_is_an_error) {
  const Value indices = t.input({t.symbol("count", {5})}, DType::i64, {0, 3});
  const auto program = t.compile({scatter(t.b, Combine::add, t.weight({4}), {indices}, t.weight({}))});
  const auto executor = program->executor();
  for (const int64_t count : {5, 500}) {
    const Bindings sizes = {{"count", count}};
    for (const int64_t bad : {int64_t{-1}, int64_t{4}, int64_t{1} << 32}) {
      Tensors inputs = t.random_inputs(sizes);
      inputs[0].data<int64_t>()[3] = bad;
      EXPECT_THROW(t.execute(*executor, inputs, sizes), Error) << bad << " among " << count;
    }
    t.expect_reference_results(*executor, t.random_inputs(sizes), sizes);
  }
}

BACKEND_TEST(ordering_operands_between_products_keep_their_precision) {
  const auto whole_numbers = [&](Value x) { return t.b.cast(x, DType::f32); };
  const auto weight = [&] { return whole_numbers(t.weight({32, 32}, DType::i32, {-9, 9})); };
  const Value hidden = t.b.matmul(whole_numbers(t.input({16, 32}, DType::i32, {-9, 9})), weight());
  const Value close = t.b.add(hidden, 16384);
  t.matches_reference({t.b.matmul(cumulative(t.b, Combine::max, close, 1), weight()), argsort(t.b, close)});
}

BACKEND_TEST(ordering_hard_suppression) {
  const Dim count = t.symbol("count", {0, 1, 33, 2100});
  const Value boxes = t.b.cast(t.input({2, t.symbol("sets", {1, 3}), count, 4}, DType::i32, {0, 12}), DType::f32);
  // Few distinct scores, of which a ninth are NaN.
  const Value scores = t.b.apply(Fn::sqrt, {t.b.cast(t.input({2, 3, count}, DType::i32, {-1, 7}), DType::f32)});
  const Kept kept = non_max_suppression(t.b, boxes, scores,
                                        {.most = t.symbol("most", {0, 5, 70}),
                                         .overlap_limit = t.input({}, DType::f32, {0.1, 0.6}),
                                         .score_floor = t.b.scalar(1, DType::f32)});
  t.matches_reference({kept.places, kept.scores});
}

BACKEND_TEST(ordering_suppression_by_given_overlaps) {
  const SuppressionOptions options{.most = 100, .overlap_limit = t.b.scalar(0.9, DType::f32), .has_overlaps = true};
  t.matches_reference(non_max_suppression(t.b, t.input({2, 1, 90, 90}), t.input({2, 2, 90}), options).places);
}

BACKEND_TEST(ordering_soft_suppression) {
  const Dim count = t.symbol("count", {0, 12, 700});
  const Kept kept =
      non_max_suppression(t.b, t.input({2, 1, count, 4}), t.input({2, 2, count}),
                          {.most = 20,
                           .overlap_limit = t.b.scalar(0.3, DType::f32),
                           .score_floor = t.b.scalar(-0.5, DType::f32),
                           .sigma = t.b.mul(t.b.size_value(t.symbol("is_soft", {0, 1}), DType::f32), 0.25)});
  t.matches_reference({kept.places, kept.scores});
}

}  // namespace
}  // namespace ingot::test
