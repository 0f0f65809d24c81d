// Each epilogue, after each kind of anchor, is part of the anchor's step and keeps a NaN.
#include <cmath>

#include "backend/harness.hpp"
#include "ops/activations.hpp"
#include "ops/spatial.hpp"

namespace ingot::test {
namespace {

constexpr int64_t channels = 24;

struct EpilogueRow {
  std::string_view name;
  Value (*apply)(Case& t, Value y);
};

const std::vector<EpilogueRow> epilogues = {
    {"bias_alone", [](Case& /*t*/, Value y) { return y; }},
    {"relu", [](Case& t, Value y) { return relu(t.b, y); }},
    {"relu6", [](Case& t, Value y) { return t.b.clamp(y, 0, 6); }},
    {"upper_limit", [](Case& t, Value y) { return t.b.min(y, 0.5); }},
    {"crossed_limits", [](Case& t, Value y) { return t.b.clamp(y, 2, 1); }},
    {"leaky_relu", [](Case& t, Value y) { return leaky_relu(t.b, y, 0.1); }},
    {"prelu", [](Case& t, Value y) { return leaky_relu(t.b, y, t.weight({channels})); }},
    {"sigmoid", [](Case& t, Value y) { return t.b.apply(Fn::sigmoid, {y}); }},
    {"tanh", [](Case& t, Value y) { return t.b.apply(Fn::tanh, {y}); }},
    {"swish", [](Case& t, Value y) { return t.b.mul(y, t.b.apply(Fn::sigmoid, {y})); }},
    {"gelu", [](Case& t, Value y) { return gelu(t.b, y, false); }},
    {"hard_sigmoid", [](Case& t, Value y) { return hard_sigmoid(t.b, y, 0.2, 0.5); }},
    {"hard_swish", [](Case& t, Value y) { return t.b.mul(y, hard_sigmoid(t.b, y, 1.0 / 6, 0.5)); }},
    {"hard_swish_from_relu6", [](Case& t, Value y) { return t.b.div(t.b.mul(y, t.b.clamp(t.b.add(y, 3), 0, 6)), 6); }},
    {"scaled_relu", [](Case& t, Value y) { return t.b.add(t.b.mul(relu(t.b, y), -2), 1); }},
    {"norm_after_relu",
     [](Case& t, Value y) { return t.b.add(t.b.mul(relu(t.b, y), t.weight({channels})), t.weight({channels})); }},
    {"residual", [](Case& t, Value y) { return t.b.add(t.input(y.shape()), y); }},
    {"residual_then_relu", [](Case& t, Value y) { return relu(t.b, t.b.add(y, t.input(y.shape()))); }},
    {"relu_then_residual", [](Case& t, Value y) { return t.b.add(relu(t.b, y), t.input(y.shape())); }},
    {"two_residuals",
     [](Case& t, Value y) {
       const Value once = t.b.add(y, t.input(y.shape()));
       return t.b.add(once, t.input(y.shape()));
     }},
    {"mirrored_residual", [](Case& t, Value y) { return t.b.add(y, t.b.reverse(t.input(y.shape()), {1})); }},
    {"shift_for_each_image", [](Case& t, Value y) { return t.b.add(y, t.input({2, 1, 1, channels})); }},
    {"mask", [](Case& t, Value y) { return t.b.select(t.input(y.shape(), DType::boolean), y, -1); }},
    {"to_float16", [](Case& t, Value y) { return t.b.cast(relu(t.b, y), DType::f16); }},
};

template <Value (*anchor)(Case&, Value)>
void after(Case& t, const EpilogueRow& row) {
  const Value y = anchor(t, t.input({2, 9, 10, channels}));
  const auto program = t.compile({row.apply(t, t.b.add(y, t.weight({channels})))});
  EXPECT_EQ(program->steps().size(), 1);
  const auto executor = program->executor();
  for (const bool has_nan : {false, true, false}) {
    Tensors inputs = t.random_inputs({});
    if (has_nan) inputs[0].data<float>()[inputs[0].size() - 300] = NAN;
    t.expect_reference_results(*executor, inputs, {});
  }
}

Value conv(Case& t, Value x) {
  return convolution(t.b, x, t.weight({channels, 3, 3, channels}), 1, {.padding = Padding::same_upper});
}
Value depthwise(Case& t, Value x) {
  return convolution(t.b, x, t.weight({channels, 3, 3, 1}), channels, {.padding = Padding::same_upper});
}
Value dense(Case& t, Value x) { return t.b.matmul(x, t.weight({channels, channels})); }

[[maybe_unused]] const bool added = add_cases("conv_then", epilogues, after<conv>) &&
                                    add_cases("depthwise_then", epilogues, after<depthwise>) &&
                                    add_cases("dense_then", epilogues, after<dense>);

}  // namespace
}  // namespace ingot::test
