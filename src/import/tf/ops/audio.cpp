// The spectrogram and cepstrum that TensorFlow's speech models start with.
#include <bit>
#include <cmath>
#include <numbers>

#include "import/tf/ops/operands.hpp"
#include "ops/fourier.hpp"

namespace ingot::tf {
namespace {

using std::numbers::pi;

/// [samples, channels] to [channels, frames, bins]. TensorFlow works in float64, and the logarithm that usually follows
/// would show float32's noise in the quiet bins.
Values spectrogram(Builder& b, TfNode& n) {
  const Expr samples = operand(b, n, 0, 2);
  const int64_t window = n.integer("window_size");
  const int64_t stride = n.integer("stride");
  require(window > 1 && window <= max_extent && stride > 0, "a window of {} cannot move by {}", window, stride);
  const Dim frames = max((samples.shape()[0] - window) / stride + 1, 0);
  const Expr tap = counting(b, DType::i32, window);
  const Expr places = counting(b, DType::i32, frames, 1) * static_cast<double>(stride) + tap;
  const Expr hann = 0.5 - cos(tap.to(DType::f64) * (2 * pi / static_cast<double>(window))) * 0.5;
  const Expr windowed = Expr(b, b.transpose(samples, {1, 0})).at(places, 1).to(DType::f64) * hann;
  const Expr power = squared_magnitude(real_dft(windowed, static_cast<int64_t>(std::bit_ceil<uint64_t>(window))));
  return {(n.flag("magnitude_squared") ? power : sqrt(power)).to(DType::f32)};
}

/// [bins, channels]: overlapping triangles, evenly spaced in mels between two frequencies.
Expr mel_filters(const Expr& sample_rate, const Dim& bins, int64_t channels, double lowest, double highest) {
  Builder& b = sample_rate.builder();
  constexpr double knee = 700;
  const Expr bin = counting(b, DType::f64, bins, 1);
  const Expr bin_width = sample_rate * 0.5 / size_expr(b, bins - 1, DType::f64);
  const double spacing = (std::log1p(highest / knee) - std::log1p(lowest / knee)) / static_cast<double>(channels + 1);
  const Expr place = (log1p(bin * bin_width / knee) - std::log1p(lowest / knee)) / spacing;
  const Expr weights = max(1 - abs(place - counting(b, DType::f64, channels) - 1), 0);
  return where(bin >= floor(lowest / bin_width + 1.5), weights, 0);
}

Values cepstrum(Builder& b, TfNode& n) {
  const Expr power = operand(b, n, 0, 3).to(DType::f64);
  const int64_t channels = n.integer("filterbank_channel_count", 40);
  const int64_t count = n.integer("dct_coefficient_count", 13);
  const double lowest = n.number("lower_frequency_limit", 20);
  const double highest = n.number("upper_frequency_limit", 4000);
  require(count > 0 && count <= channels, "{} filters cannot give {} coefficients", channels, count);
  require(lowest >= 0 && lowest < highest, "the frequencies from {} to {} are not a range", lowest, highest);
  const Expr filters = mel_filters(operand(b, n, 1, 0).to(DType::f64), power.shape().back(), channels, lowest, highest);
  const Expr logs = log(max(matmul(sqrt(power), filters), 1e-12));
  const auto size = static_cast<double>(channels);
  const Expr angles = (counting(b, DType::f64, channels, 1) + 0.5) * counting(b, DType::f64, count) * (pi / size);
  return {matmul(logs, cos(angles) * std::sqrt(2 / size)).to(DType::f32)};
}

constexpr TfOp rows[] = {
    {"AudioSpectrogram", spectrogram},
    {"Mfcc", cepstrum},
};

}  // namespace

std::span<const TfOp> audio_ops() { return rows; }

}  // namespace ingot::tf
