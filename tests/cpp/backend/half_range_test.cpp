// Values that float16 cannot hold give the right answer or an error that names the layer, never a quiet infinity.
#include <gmock/gmock.h>

#include "backend/harness.hpp"

namespace ingot::test {
namespace {

Value two_layers(Case& t, Interval first, Interval second, Interval inputs = {}) {
  t.b.checks.source = "node 'first'";
  const Value hidden = t.b.matmul(t.input({20, 64}, DType::f32, inputs), t.weight({64, 64}, DType::f32, first));
  t.b.checks.source = "node 'second'";
  return t.b.matmul(hidden, t.weight({64, 8}, DType::f32, second));
}

void expect_overflow_is_reported(Case& t, Value result) {
  if (t.target.precision != Precision::fp16) return static_cast<void>(t.matches_reference(result));
  const auto program = t.compile({result});
  EXPECT_THAT(
      [&] { t.execute(*program->executor(), t.random_inputs({}), {}); },
      testing::ThrowsMessage<Error>(testing::StartsWith("node 'first'\n  cause: a value here is larger than float16")));
}

BACKEND_TEST(huge_and_tiny_weights_stay_wide) { t.matches_reference(two_layers(t, {-1e6, 1e6}, {-1e-7, 1e-7})); }

BACKEND_TEST(a_huge_mask_stays_wide) {
  const Value scores = t.b.add(t.b.matmul(t.input({20, 64}), t.weight({64, 16}, DType::f32, {-0.1, 0.1})),
                               t.b.mul(t.b.cast(t.input({20, 16}, DType::boolean), DType::f32), -1e9));
  t.matches_reference(t.b.matmul(t.b.softmax(scores, 1), t.weight({16, 8})));
}

BACKEND_TEST(an_activation_past_the_half_range_is_reported) {
  expect_overflow_is_reported(t, two_layers(t, {100, 200}, {}, {100, 200}));
}

BACKEND_TEST(an_input_past_the_half_range_is_reported) {
  expect_overflow_is_reported(t, two_layers(t, {-0.01, 0.01}, {}, {-1e5, 1e5}));
}

}  // namespace
}  // namespace ingot::test
