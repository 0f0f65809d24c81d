#include "precision/weight_grid.hpp"

#include <algorithm>
#include <cmath>

namespace ingot::precision {
namespace {

/// As a part of the largest weight: a few roundings of float32.
constexpr double tolerance = 1e-6;

double nearest_code(double x, DType dtype) {
  if (dtype == DType::i8 || x == 0) return std::rint(x);
  constexpr int mantissa_bits = 3;
  constexpr int least_exponent = -6;
  const double step = std::ldexp(1, std::max(std::ilogb(x), least_exponent) - mantissa_bits);
  return std::rint(x / step) * step;
}

/// Tries each code that the largest magnitude could have.
std::optional<double> find_scale(std::span<const float> values, DType dtype) {
  const auto [low, high] = std::ranges::minmax(values);
  const double peak = std::max(-low, high);
  if (peak == 0) return 1;
  const bool is_integral = dtype == DType::i8;
  for (int top = is_integral ? 1 : 240; top <= (is_integral ? 255 : largest_float8); top += is_integral ? 1 : 16) {
    const double scale = peak / top;
    const auto fits = [&](float x) { return std::abs(nearest_code(x / scale, dtype) * scale - x) <= tolerance * peak; };
    if (is_integral && std::rint(high / scale) - std::rint(low / scale) > 255) break;
    if (std::ranges::all_of(values, fits)) return scale;
  }
  return std::nullopt;
}

}  // namespace

std::optional<WeightGrid> find_grid(const Weights& weights, DType dtype) {
  const std::span values(weights.tensor().data<float>(), weights.tensor().size());
  std::vector<std::vector<float>> rows(weights.outputs());
  weights.for_each([&](size_t place, size_t output, size_t, size_t) { rows[output].push_back(values[place]); });
  const std::optional<double> common = find_scale(values, dtype);
  WeightGrid grid;
  for (const std::vector<float>& row : rows) {
    const std::optional<double> scale = common ? common : find_scale(row, dtype);
    if (!scale) return std::nullopt;
    grid.weights.scales.push_back(static_cast<float>(*scale));
    if (dtype != DType::i8) continue;
    const auto [low, high] = std::ranges::minmax(row);
    grid.zero_points.push_back(std::clamp<long>(0, -128 - std::lrint(low / *scale), 127 - std::lrint(high / *scale)));
  }
  Tensor codes(DType::f32, weights.tensor().shape());
  weights.for_each([&](size_t place, size_t output, size_t /*tap*/, size_t /*channel*/) {
    const double code = nearest_code(values[place] / grid.weights.scales[output], dtype);
    codes.data<float>()[place] = static_cast<float>(grid.zero_points.empty() ? code : code + grid.zero_points[output]);
  });
  grid.weights.codes = codes.cast(dtype);
  return grid;
}

}  // namespace ingot::precision
