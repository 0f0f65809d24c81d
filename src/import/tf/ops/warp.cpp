// Sampling images at places that the data gives.
#include "import/tf/ops/operands.hpp"
#include "ops/coordinates.hpp"

namespace ingot::tf {
namespace {

Expr last_place(const Expr& images, int64_t axis) {
  return size_expr(images.builder(), images.shape()[axis] - 1, DType::f32);
}

/// For places of [images, rows, columns], with an axis for the channels.
Expr per_pixel(const Expr& x) { return {x.builder(), x.builder().unsqueeze(x, {-1})}; }

Expr is_inside(const Expr& images, const Expr& y, const Expr& x) {
  return y >= 0 && y <= last_place(images, 1) && x >= 0 && x <= last_place(images, 2);
}

/// The pixels at whole places, with the edge repeated outside.
Expr pixels_at(const Expr& images, const Expr& image, const Expr& y, const Expr& x) {
  const auto index = [&](const Expr& place, int64_t axis) {
    return clamp(place, 0, last_place(images, axis)).to(DType::i32);
  };
  return {images.builder(), gather_at_coordinates(images.builder(), images, {image, index(y, 1), index(x, 2)})};
}

using PixelReader = std::function<Expr(const Expr& y, const Expr& x)>;

Expr nearest(const PixelReader& read, const Expr& y, const Expr& x) {
  // Halves go away from zero. Adding 0.5 first would also carry the float just below a half.
  const auto rounded = [](const Expr& place) { return trunc(place) + trunc((place - trunc(place)) * 2); };
  return read(rounded(y), rounded(x));
}

Expr bilinear(const PixelReader& read, const Expr& y, const Expr& x) {
  const auto between = [](const Expr& place, const auto& at) {
    const Expr low = at(floor(place)).to(DType::f32);
    return low + (at(ceil(place)).to(DType::f32) - low) * per_pixel(place - floor(place));
  };
  return between(y, [&](const Expr& row) { return between(x, [&](const Expr& column) { return read(row, column); }); });
}

Values crop_and_resize(Builder& b, TfNode& n) {
  const Expr images = operand(b, n, 0, 4);
  const Dim count = operand(b, n, 1, 2).shape()[0];
  const Expr boxes = operand(b, n, 1).reshaped({count, 1, 4});
  const Expr image = operand(b, n, 2).reshaped({count, 1, 1});
  const Shape sizes = image_size(b, n, 3);
  const auto places = [&](int64_t i) {
    const Expr last = last_place(images, i + 1);
    const Expr steps = size_expr(b, sizes[i] - 1, DType::f32);
    const Expr from = boxes.part(-1, i);
    const Expr to = boxes.part(-1, i + 2);
    const Expr spread = from * last + counting(b, DType::f32, sizes[i], 1 - i) * ((to - from) * last / steps);
    return where(steps == 0, (from + to) * 0.5 * last, spread);
  };
  const Expr y = places(0);
  const Expr x = places(1);
  const auto sample = n.choice("method", {"bilinear", "nearest"}, "bilinear") == "bilinear" ? bilinear : nearest;
  const Expr crops =
      sample([&](const Expr& row, const Expr& column) { return pixels_at(images, image, row, column); }, y, x);
  return {where(per_pixel(is_inside(images, y, x)), crops.to(DType::f32), n.number("extrapolation_value", 0))};
}

/// Brings places back into [0, last].
Expr folded(std::string_view mode, const Expr& place, const Expr& last) {
  const Expr size = last + 1;
  Expr moved = place;
  if (mode == "REFLECT") {
    const Expr rest = place - size * 2 * trunc(place / (size * 2));
    moved = where(place < 0, where(rest < -size, rest + size * 2, -rest - 1),
                  where(rest >= size, size * 2 - rest - 1, rest));
  } else if (mode == "WRAP") {
    const Expr laps = trunc(place / max(last, 1));
    moved = where(place < 0, place + size * (1 - laps), where(place > last, place - size * laps, place));
  }
  return mode == "CONSTANT" ? place : clamp(moved, 0, last);
}

Values projective_transform(Builder& b, TfNode& n) {
  n.waive({"dtype"});
  const Expr images = operand(b, n, 0, 4);
  const Expr transforms = operand(b, n, 1, 2).reshaped({n.input(1).shape()[0], 1, 8});
  const Shape sizes = image_size(b, n, 2);
  const Expr fill = n.data().size() > 3 ? operand(b, n, 3, 0).to(images.dtype()) : 0;
  const std::string_view mode = n.choice("fill_mode", {"CONSTANT", "REFLECT", "WRAP", "NEAREST"}, "CONSTANT");
  const auto entry = [&](int64_t i) { return transforms.part(-1, i); };
  const auto linear = [&](int64_t i) {
    return entry(i) * counting(b, DType::f32, sizes[1]) + entry(i + 1) * counting(b, DType::f32, sizes[0], 1);
  };
  const Expr depth = linear(6) + 1;
  const Expr x = folded(mode, (linear(0) + entry(2)) / depth, last_place(images, 2));
  const Expr y = folded(mode, (linear(3) + entry(5)) / depth, last_place(images, 1));
  const Expr image = counting(b, DType::i32, images.shape()[0], 2);
  const auto read = [&](const Expr& row, const Expr& column) {
    return where(per_pixel(is_inside(images, row, column)), pixels_at(images, image, row, column), fill);
  };
  const auto sample = n.choice("interpolation", {"BILINEAR", "NEAREST"}) == "BILINEAR" ? bilinear : nearest;
  const Expr result = where(per_pixel(depth == 0), fill, sample(read, y, x).to(images.dtype()));
  return {result.reshaped({images.shape()[0], sizes[0], sizes[1], images.shape()[3]})};
}

constexpr TfOp rows[] = {
    {"CropAndResize", crop_and_resize},
    {"ImageProjectiveTransformV2", projective_transform},
    {"ImageProjectiveTransformV3", projective_transform},
};

}  // namespace

std::span<const TfOp> warp_ops() { return rows; }

}  // namespace ingot::tf
