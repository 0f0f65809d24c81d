#include "backend/harness.hpp"
#include "ops/activations.hpp"
#include "ops/reduction.hpp"

namespace ingot::test {
namespace {

BACKEND_TEST(layer_norm_of_a_sum_is_one_step) {
  const Shape shape = {t.symbol("rows", {0, 1, 33}), 768};
  const Value standard = standardize(t.b, t.b.add(t.input(shape), t.input(shape)), {-1}, 1e-5);
  EXPECT_EQ(t.matches_reference(t.b.add(t.b.mul(standard, t.weight({768})), t.weight({768}))).step_count(), 1);
}

BACKEND_TEST(normalize_along_any_axes) {
  const Value x = t.input({3, 5, 4, t.symbol("width", {0, 1, 7, 1100})}, DType::f32, {-1, 3});
  Values results;
  for (const Ints& axes : std::vector<Ints>{{0}, {3}, {1, 2}, {1, 3}, {0, 1, 2, 3}}) {
    for (const bool centered : {false, true}) results.push_back(standardize(t.b, x, axes, 1e-3, centered));
  }
  t.matches_reference(results);
}

BACKEND_TEST(normalize_where_the_mean_dwarfs_the_spread) {
  // Whole numbers, whose sum and mean are exact in float32 while their squares are not.
  const Value x = t.b.cast(t.input({6, 64}, DType::i32, {30000, 30003}), DType::f32);
  t.matches_reference(standardize(t.b, x, {1}, 1e-12));
}

BACKEND_TEST(normalize_of_other_types) {
  t.matches_reference({standardize(t.b, t.input({5, 70}, DType::f16), {1}, 1e-5),
                       standardize(t.b, t.input({5, 70}, DType::f64), {1}, 1e-5, false)});
}

BACKEND_TEST(normalize_over_axes_that_only_the_sums_can_merge) {
  t.matches_reference(t.b.mul(t.b.emit(Normalize{{1, 2}, 0.1, true}, {t.input({5, 4, 3})}), t.weight({4, 1})));
}

}  // namespace
}  // namespace ingot::test
