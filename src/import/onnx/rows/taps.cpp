#include "import/onnx/rows/taps.hpp"

#include <numeric>

#include "import/onnx/node.hpp"
#include "ops/spatial.hpp"

namespace ingot::onnx {

Tap tap_at(const Expr& whole, const Dim& size, const Expr& weight) {
  const Expr inside = clamp(whole, 0, size_expr(whole.builder(), size - 1, whole.dtype()));
  return {inside.to(DType::i64), where(whole == inside, weight, size_expr(whole.builder(), 0, whole.dtype()))};
}

Taps linear_taps(const Expr& place, const Dim& size) {
  const Expr below = floor(place);
  const Expr fraction = place - below;
  return {tap_at(below, size, 1 - fraction), tap_at(below + 1, size, fraction)};
}

std::vector<Expr> weighted_pixels(Value images, const Expr& image, const std::vector<Taps>& taps) {
  constexpr size_t most_axes = 3;
  Builder& b = image.builder();
  const Shape sizes = spatial_shape(images);
  if (!is_float(images.dtype()) || sizes.size() > most_axes) OnnxNode::refuse(format("sampling {}", images.type()));
  Taps combined = {{image, 1}};
  for (size_t axis = 0; axis < sizes.size(); ++axis) {
    const Expr size = size_expr(b, sizes[axis], DType::i64);
    for (const Tap& outer : std::exchange(combined, {})) {
      for (const Tap& inner : taps[axis]) {
        combined.push_back({outer.place * size + inner.place, outer.weight * inner.weight});
      }
    }
  }
  const Expr pixels = Expr(b, images).reshaped({images.shape().front() * element_count(sizes), images.shape().back()});
  std::vector<Expr> parts;
  for (const Tap& tap : combined) {
    parts.push_back(pixels.at(tap.place, 0) * Expr(b, b.unsqueeze(tap.weight, {-1})).to(images.dtype()));
  }
  return parts;
}

Expr blend(Value images, const Expr& image, const std::vector<Taps>& taps) {
  const std::vector<Expr> parts = weighted_pixels(images, image, taps);
  return std::accumulate(parts.begin() + 1, parts.end(), parts.front());
}

}  // namespace ingot::onnx
