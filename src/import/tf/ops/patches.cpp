// Ops that need each element of a window, where a convolution or a pool needs only their sum or maximum.
#include "import/tf/ops/layout.hpp"
#include "import/tf/ops/operands.hpp"
#include "ops/reduction.hpp"
#include "ops/spatial.hpp"

namespace ingot::tf {
namespace {

Ints spatial_attribute(TfNode& n, std::string_view key) { return Layout(n).spatial_only(n.integers(key), 1, key); }

WindowOptions options_of(TfNode& n) {
  return {.strides = spatial_attribute(n, "strides"),
          .dilations = spatial_attribute(n, "rates"),
          .padding = n.choice("padding", {"SAME", "VALID"}) == "SAME" ? Padding::same_upper : Padding::given};
}

Value least_value(Builder& b, DType dtype) { return b.constant(identity_of(Fn::max, dtype)); }

/// Each window becomes one pixel, with channels numbered by [tap, channel].
Values extract_patches(Builder& b, TfNode& n) {
  const Value patches = windows(b, n.input(0), spatial_attribute(n, "ksizes"), options_of(n), 0);
  Shape shape(patches.shape().begin(), patches.shape().end() - 1);
  shape.back() = shape.back() * patches.shape().back();
  return {b.reshape(patches, shape)};
}

Values dilate(Builder& b, TfNode& n) {
  const Expr filter = operand(b, n, 1, 3);
  const Ints kernel = {filter.shape()[0].value(), filter.shape()[1].value()};
  const Expr taps(b, windows(b, n.input(0), kernel, options_of(n), least_value(b, filter.dtype())));
  const Expr weights = filter.reshaped({element_count(kernel), taps.shape().back()});
  // The padding must not wrap around when a weight is added.
  const Expr sums = where(taps == Expr(b, least_value(b, filter.dtype())), taps, taps + weights);
  return {b.reduce(Fn::max, sums, {-2}, false)};
}

/// Of equal elements, the first in the window counts.
Values max_pool_with_places(Builder& b, TfNode& n) {
  const Expr x = operand(b, n, 0, 4);
  const Ints kernel = spatial_attribute(n, "ksize");
  Shape numbered = x.shape();
  if (!n.flag("include_batch_in_index")) numbered.front() = 1;
  const Dim count = element_count(numbered);
  const Expr past_all = size_expr(b, count, DType::i64);
  const Expr places(b, windows(b, counting(b, DType::i64, count).reshaped(numbered), kernel, options_of(n), past_all));
  const Expr taps(b, windows(b, x, kernel, options_of(n), least_value(b, x.dtype())));
  const Expr greatest = taps.reduced(Fn::max, {-2});
  const Value first = b.reduce(Fn::min, where(taps == greatest || taps != taps, places, past_all), {-2}, false);
  return {b.squeeze(greatest, {-2}), b.cast(first, n.dtype("Targmax", DType::i64))};
}

constexpr TfOp rows[] = {
    {"Dilation2D", dilate},
    {"ExtractImagePatches", extract_patches},
    {"ExtractVolumePatches", extract_patches},
    {"MaxPoolWithArgmax", max_pool_with_places, "output argmax"},
};

}  // namespace

std::span<const TfOp> patch_ops() { return rows; }

}  // namespace ingot::tf
