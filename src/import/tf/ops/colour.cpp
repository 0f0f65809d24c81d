// Colour spaces, adjustments and drawing. The channels are last.
#include "import/tf/ops/operands.hpp"

namespace ingot::tf {
namespace {

struct Hsv {
  Expr hue;  ///< In turns.
  Expr saturation;
  Expr value;
};

std::array<Expr, 3> channels_of(Builder& b, const TfNode& n) {
  const Expr x = operand(b, n, 0);
  b.checks.equal(x.shape().empty() ? 1 : x.shape().back(), 3, "the image has {} channels but must have {}");
  return {x.part(-1, 0), x.part(-1, 1), x.part(-1, 2)};
}

/// Also gives the distance between the greatest and least channel, which unlike saturation suits negative values too.
std::pair<Hsv, Expr> to_hsv(const std::array<Expr, 3>& rgb) {
  const auto& [red, green, blue] = rgb;
  const Expr value = max(max(red, green), blue);
  const Expr chroma = value - min(min(red, green), blue);
  const Expr sixths = where(red == value, (green - blue) / chroma,
                            where(green == value, (blue - red) / chroma + 2, (red - green) / chroma + 4));
  const Expr hue = where(chroma > 0, where(sixths < 0, sixths + 6, sixths) / 6, 0);
  return {{hue, where(value > 0, chroma / value, 0), value}, chroma};
}

Expr to_rgb(const Expr& hue, const Expr& chroma, const Expr& value) {
  // Red is absent around 3 sixths of a turn. Green and blue are present around 2 and 4.
  const Expr channel = counting(hue.builder(), hue.dtype(), 3);
  const Expr distance = abs(hue * 6 - where(channel == 0, 3, channel * 2));
  return value - chroma * clamp(where(channel == 0, 2 - distance, distance - 1), 0, 1);
}

Values rgb_to_hsv(Builder& b, TfNode& n) {
  const auto [hue, saturation, value] = to_hsv(channels_of(b, n)).first;
  return {b.concat({hue, saturation, value}, -1)};
}

Values hsv_to_rgb(Builder& b, TfNode& n) {
  const auto [hue, saturation, value] = channels_of(b, n);
  return {to_rgb(hue, saturation * value, value)};
}

Expr amount(Builder& b, const TfNode& n) { return operand(b, n, 1, 0).to(n.input(0).dtype()); }

Values adjust_hue(Builder& b, TfNode& n) {
  const auto [hsv, chroma] = to_hsv(channels_of(b, n));
  return {to_rgb((hsv.hue + amount(b, n)) % 1, chroma, hsv.value)};
}

Values adjust_saturation(Builder& b, TfNode& n) {
  const auto [hue, saturation, value] = to_hsv(channels_of(b, n)).first;
  return {to_rgb(hue, clamp(saturation * amount(b, n), 0, 1) * value, value)};
}

Values adjust_contrast(Builder& b, TfNode& n) {
  const Expr x = operand(b, n, 0);
  const Expr mean(b, b.mean(x, {-3, -2}, true));
  return {(x - mean) * amount(b, n) + mean};
}

/// Outlines the boxes in turn, so the last one that crosses a pixel colours it.
Values draw_boxes(Builder& b, TfNode& n) {
  const Expr images = operand(b, n, 0, 4);
  const Shape& shape = images.shape();
  const Dim count = operand(b, n, 1, 3).shape()[1];
  const Expr boxes = operand(b, n, 1).reshaped({shape[0], count, 1, 4});
  const Expr palette(b, b.narrow(operand(b, n, 2, 2), 1, 0, shape[3]));
  b.checks.non_negative(palette.shape()[0] - 1, "there are no colours to draw with", {});
  const auto within_and_on_edge = [&](int64_t i) {
    const auto edge = [&](int64_t k) { return trunc(boxes.part(-1, k) * size_expr(b, shape[i + 1] - 1, DType::f32)); };
    const Expr place = counting(b, DType::f32, shape[i + 1], 1 - i);
    return std::pair(edge(i) <= place && place <= edge(i + 2), place == edge(i) || place == edge(i + 2));
  };
  const auto [in_rows, on_row] = within_and_on_edge(0);
  const auto [in_columns, on_column] = within_and_on_edge(1);
  const Expr drawn = where(in_rows && in_columns && (on_row || on_column), counting(b, DType::i32, count, 2), -1);
  const Expr last(b, b.reduce(Fn::max, drawn, {1}, false));
  const Expr colours = palette.at(last % size_expr(b, palette.shape()[0], DType::i32), 0).to(images.dtype());
  return {where(Expr(b, b.unsqueeze(last, {-1})) >= 0, colours, images)};
}

constexpr TfOp rows[] = {
    {"AdjustContrastv2", adjust_contrast}, {"AdjustHue", adjust_hue}, {"AdjustSaturation", adjust_saturation},
    {"DrawBoundingBoxesV2", draw_boxes},   {"HSVToRGB", hsv_to_rgb},  {"RGBToHSV", rgb_to_hsv},
};

}  // namespace

std::span<const TfOp> colour_ops() { return rows; }

}  // namespace ingot::tf
