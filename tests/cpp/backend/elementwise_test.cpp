#include <cmath>

#include "backend/harness.hpp"
#include "ops/activations.hpp"

namespace ingot::test {
namespace {

struct DTypeRow {
  DType dtype;
  std::string_view name = name_of(dtype);
};

std::vector<DTypeRow> all_dtypes() {
  std::vector<DTypeRow> rows;
  for (int i = 0; i <= static_cast<int>(DType::f64); ++i) rows.push_back({static_cast<DType>(i)});
  return rows;
}

/// Wide enough to wrap the narrow integers, and to divide them by 0 and -1.
Interval interval_for(DType dtype) { return is_float(dtype) ? Interval{-3, 3} : Interval{-20, 20}; }

void every_function(Case& t, const DTypeRow& row) {
  const Shape shape = {3, 67};
  const Value x = t.input(shape, row.dtype, interval_for(row.dtype));
  const Value y = t.input(shape, row.dtype, interval_for(row.dtype));
  const Value condition = t.input(shape, DType::boolean);
  Values results = {t.b.select(condition, x, y)};
  for (size_t i = 0; i < fn_infos.size(); ++i) {
    const auto fn = static_cast<Fn>(i);
    if (fn == Fn::select || !contains(info_of(fn).domain, row.dtype)) continue;
    results.push_back(info_of(fn).arity == 1 ? t.b.apply(fn, {x}) : t.b.apply(fn, {x, y}));
  }
  t.matches_reference(results);
}
[[maybe_unused]] const bool functions_added = add_cases("functions_of", all_dtypes(), every_function);

void every_cast(Case& t, const DTypeRow& row) {
  const Value x = t.input({131}, row.dtype, {-300, 300});
  Values results;
  for (const DTypeRow& to : all_dtypes()) results.push_back(t.b.cast(x, to.dtype));
  t.matches_reference(results);
}
[[maybe_unused]] const bool casts_added = add_cases("casts_from", all_dtypes(), every_cast);

BACKEND_TEST(functions_of_special_values) {
  std::vector<float> values;
  for (int i = 0; i < 5; ++i) values.insert(values.end(), {NAN, INFINITY, -INFINITY, 0.0F, -0.0F, 1.5F, -2.5F});
  const Value x = t.input_holding(Tensor::of({35}, values));
  const Value y = t.b.reverse(x, {0});
  Values results = {t.b.min(x, y), t.b.max(x, y), t.b.div(x, y), t.b.less(x, y), t.b.equal(x, x), relu(t.b, x)};
  for (const Fn fn : {Fn::exp, Fn::log, Fn::sqrt, Fn::tanh, Fn::erf, Fn::sigmoid, Fn::round, Fn::sign}) {
    results.push_back(t.b.apply(fn, {x}));
  }
  results.push_back(t.b.cast(x, DType::i32));
  t.matches_reference(results);
}

BACKEND_TEST(integers_keep_all_64_bits) {
  const Value x = t.input_holding(Tensor::of<int64_t>({3}, {(int64_t{1} << 62) + 1, -(int64_t{1} << 55) - 3, 7}));
  t.matches_reference({t.b.add(x, 1), t.b.div(x, 3), t.b.reduce(Fn::add, x, {0}, false)});
}

BACKEND_TEST(a_cast_through_float16_rounds) {
  const Value x = t.input({500}, DType::f32, {1000, 4000});
  t.matches_reference(t.b.cast(t.b.cast(t.b.cast(x, DType::f16), DType::f32), DType::i32));
}

BACKEND_TEST(a_chain_is_one_step) {
  const Value x = t.input({t.symbol("count", {0, 1, 33, 100'003})});
  EXPECT_EQ(t.matches_reference(t.b.add(gelu(t.b, t.b.mul(x, 2), true), x)).step_count(), 1);
}

BACKEND_TEST(activations) {
  const Value x = t.input({5, 77}, DType::f32, {-6, 6});
  t.matches_reference({leaky_relu(t.b, x, 0.1), elu(t.b, x, 1), selu(t.b, x), softplus(t.b, x), softsign(t.b, x),
                       hard_sigmoid(t.b, x, 0.2, 0.5), gelu(t.b, x, false)});
}

BACKEND_TEST(an_image_is_normalised_in_one_step) {
  const Value image = t.input({t.symbol("batch", {0, 1, 3}), 61, 67, 3}, DType::u8, {0, 255});
  const Value scaled = t.b.div(t.b.cast(image, DType::f32), 255);
  EXPECT_EQ(t.matches_reference(t.b.mul(t.b.sub(scaled, t.weight({3})), t.weight({3}))).step_count(), 1);
}

BACKEND_TEST(broadcasts_along_each_axis) {
  const Value x = t.input({5, 37, 19, 24});
  Values results;
  for (const Shape& shape : std::vector<Shape>{{}, {24}, {19, 1}, {5, 1, 1, 24}, {37, 1, 24}, {5, 37, 19, 1}}) {
    results.push_back(t.b.mul(x, t.input(shape)));
  }
  t.matches_reference(results);
}

BACKEND_TEST(an_outer_product) { t.matches_reference(t.b.mul(t.input({53, 1}), t.input({1, 2051}))); }

BACKEND_TEST(a_symbolic_size_broadcasts_when_it_is_one) {
  const Value x = t.input({t.symbol("rows", {7}), 5});
  const Value y = t.input({t.symbol("other_rows", {1, 7}), 5});
  t.matches_reference(t.b.sub(x, y));
}

BACKEND_TEST(scalars) { t.matches_reference(t.b.add(t.input({}), t.input({}))); }

BACKEND_TEST(sizes_and_indices_as_values) {
  const Dim rows = t.symbol("rows", {0, 1, 40});
  const Value x = t.input({rows, 70});
  const Value places = t.b.add(t.b.iota(DType::f32, {rows, 70}, 0), t.b.iota(DType::f32, {rows, 70}, 1));
  t.matches_reference({t.b.add(t.b.mul(x, t.b.size_value(rows, DType::f32)), places), t.b.shape_of(x, DType::i64),
                       t.b.iota(DType::i32, {rows * 2 + 1})});
}

BACKEND_TEST(negated_numbers_wrap_in_8_bits) {
  const Value wide = t.b.apply(Fn::neg, {t.input({99}, DType::i64, {-1000, 1000})});
  const Value least = t.input({99}, DType::i8, {-128, -126});
  t.matches_reference({t.b.cast(t.b.cast(t.b.cast(wide, DType::i8), DType::i64), DType::f32),
                       t.b.cast(t.b.apply(Fn::neg, {least}), DType::f32),
                       t.b.cast(t.b.apply(Fn::abs, {least}), DType::f32)});
}

}  // namespace
}  // namespace ingot::test
