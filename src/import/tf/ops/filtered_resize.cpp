// Resizes whose filters widen with the scale. Each axis is one product with a matrix of weights.
#include <cmath>
#include <numbers>

#include "import/tf/ops/operands.hpp"

namespace ingot::tf {
namespace {

using std::numbers::pi;

/// `weights_along(axis, size)` is [size, the input's size].
Value resample(Builder& b, TfNode& n, const std::function<Expr(int64_t, const Dim&)>& weights_along) {
  const Shape sizes = image_size(b, n, 1);
  const Expr x = operand(b, n, 0, 4).to(DType::f32);
  const Shape& s = x.shape();
  b.checks.non_negative(min(s[1], s[2]) - 1, "an image of {} by {} pixels cannot be resized", {s[1], s[2]});
  const Expr rows = matmul(weights_along(1, sizes[0]), x.reshaped({s[0], s[1], s[2] * s[3]}));
  const Value by_channel = b.move_axis(rows.reshaped({s[0], sizes[0], s[2], s[3]}), 2, 3);
  return b.move_axis(b.matmul(by_channel, b.transpose(weights_along(2, sizes[1]), {1, 0})), 3, 2);
}

Values by_area(Builder& b, TfNode& n) {
  const bool aligns_corners = n.flag("align_corners");
  return {resample(b, n, [&](int64_t axis, const Dim& size) {
    const auto number = [&](const Dim& value) { return size_expr(b, value, DType::f32); };
    const Dim length = n.input(0).shape()[axis];
    const Dim trim = aligns_corners ? min(size - 1, 1) : 0;
    const Expr scale = number(length - trim) / number(size - trim);
    const Expr output = counting(b, DType::f32, size, 1);
    const Expr pixel = counting(b, DType::f32, length);
    // The last pixel also stands for whatever lies past it.
    const Expr pixel_end = where(pixel == number(length - 1), INFINITY, pixel + 1);
    return max(min((output + 1) * scale, pixel_end) - max(output * scale, pixel), 0) / scale;
  })};
}

Expr lanczos(const Expr& x, double radius) {
  const Expr lobes = sin(x * pi) * sin(x * (pi / radius)) * radius / (x * x * (pi * pi));
  return where(x > radius, 0, where(x <= 1e-3, 1, lobes));
}

Expr cubic(const Expr& x, const std::vector<double>& near, const std::vector<double>& far) {
  return where(x >= 2, 0, where(x >= 1, polynomial(x, far), polynomial(x, near)));
}

/// The weight of a pixel at distance `x`.
Expr filter(std::string_view name, const Expr& x) {
  if (name.starts_with("lanczos")) return lanczos(x, name.back() - '0');
  if (name == "gaussian") return where(x >= 1.5, 0, exp(x * x * -2));
  if (name == "box") return (sign(0.5 - x) + 1) / 2;
  if (name == "triangle") return max(1 - x, 0);
  if (name == "keyscubic") return cubic(x, {1.5, -2.5, 0, 1}, {-0.5, 2.5, -4, 2});
  return cubic(x, {7. / 6, -2, 0, 8. / 9}, {-7. / 18, 2, -10. / 3, 16. / 9});
}

Values scale_and_translate(Builder& b, TfNode& n) {
  const std::string_view name = n.choice(
      "kernel_type", {"lanczos1", "lanczos3", "lanczos5", "gaussian", "box", "triangle", "keyscubic", "mitchellcubic"},
      "lanczos3");
  const bool antialiases = n.flag("antialias", true);
  return {resample(b, n, [&](int64_t axis, const Dim& size) {
    const Dim length = n.input(0).shape()[axis];
    const Expr step = 1 / operand(b, n, 2, 1).part(0, axis - 1);
    const Expr centre = (counting(b, DType::f32, size, 1) + 0.5) * step - step * operand(b, n, 3, 1).part(0, axis - 1);
    const Expr distance = abs(counting(b, DType::f32, length) + 0.5 - centre);
    const Expr weights = filter(name, antialiases ? distance * (1 / max(step, 1)) : distance);
    const Expr total = weights.reduced(Fn::add, {1});
    return where(centre >= 0 && centre <= size_expr(b, length, DType::f32) && total != 0, weights / total, 0);
  })};
}

constexpr TfOp rows[] = {
    {"ResizeArea", by_area},
    {"ScaleAndTranslate", scale_and_translate},
};

}  // namespace

std::span<const TfOp> filtered_resize_ops() { return rows; }

}  // namespace ingot::tf
