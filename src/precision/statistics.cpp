#include "precision/statistics.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

namespace ingot::precision {
namespace {

// A bin is the floats that share their leading bits: 8 bins to an octave for a channel, and 64 for a whole tensor.
constexpr unsigned channel_shift = 20;
constexpr unsigned pooled_shift = 17;
constexpr std::uint32_t channel_bins = 128;
constexpr std::uint32_t pooled_bins = 1280;
constexpr int64_t most_channels = 1 << 16;

std::uint32_t magnitude_bits(float value) { return std::bit_cast<std::uint32_t>(value) & 0x7fffffffU; }
std::uint32_t bin_of(double magnitude, unsigned shift) {
  return magnitude_bits(static_cast<float>(magnitude)) >> shift;
}
double start_of(std::uint32_t bin, unsigned shift) { return std::bit_cast<float>(bin << shift); }

/// Logarithmic bins under a known peak.
class Pool {
 public:
  explicit Pool(double peak) : first_(std::max(bin_of(peak, pooled_shift), pooled_bins) - pooled_bins) {
    for (std::uint32_t bin = first_; bin <= bin_of(peak, pooled_shift); ++bin)
      bins.push_back({bin == first_ ? 0 : start_of(bin, pooled_shift), start_of(bin + 1, pooled_shift)});
    bins.back().high = peak;
  }

  void add(double low, double high, double count, double cost) {
    const size_t first = place_of(low);
    const size_t last = place_of(high);
    for (size_t place = first; place <= last; ++place) {
      Bin& bin = bins[place];
      const double overlap = std::max(std::min(high, bin.high) - std::max(low, bin.low), 0.0);
      const double share = first == last ? count : count * overlap / (high - low);
      bin.count += share;
      bin.weight += share * cost;
    }
  }

  Histogram bins;

 private:
  size_t place_of(double magnitude) const {
    return std::min<size_t>(std::max(bin_of(magnitude, pooled_shift), first_) - first_, bins.size() - 1);
  }

  std::uint32_t first_;
};

}  // namespace

int64_t channel_count(Value value) {
  const int64_t last = value.rank() == 0 ? 1 : value.shape().back().constant().value_or(1);
  return last >= 1 && last <= most_channels ? last : 1;
}

Statistics::Statistics(int64_t channels)
    : peaks_(channels), sums_(channels), squares_(channels), counts_(channels * channel_bins) {}

void Statistics::add(const Tensor& tensor) {
  const size_t width = channels();
  const std::span<const float> all(tensor.data<float>(), tensor.size());
  // As integers, magnitudes keep their order, and NaN is the greatest.
  std::vector<std::uint32_t> tops(width);
  for (size_t row = 0; row < all.size(); row += width) {
    const float* values = &all[row];
#pragma omp simd
    for (size_t c = 0; c < width; ++c) {
      tops[c] = std::max(tops[c], magnitude_bits(values[c]));
      sums_[c] += values[c];
      squares_[c] += static_cast<double>(values[c]) * values[c];
    }
  }
  for (size_t c = 0; c < width; ++c) {
    const auto peak = std::bit_cast<float>(tops[c]);
    if (!std::isfinite(peak)) {
      throw Error({.cause = "its result holds NaN or infinity, so it has no range",
                   .fix = "leave this sample out, or prepare it as the model expects"});
    }
    raise_peak(c, peak);
    tops[c] = bin_of(peaks_[c], channel_shift);
  }
  // A block of channels at a time, so that its counts stay in cache.
  constexpr size_t block = 32;
  for (size_t first = 0; first < width; first += block) {
    const size_t last = std::min(first + block, width);
    for (size_t row = 0; row < all.size(); row += width) {
      for (size_t c = first; c < last; ++c)
        ++counts_[c * channel_bins +
                  std::min(tops[c] - (magnitude_bits(all[row + c]) >> channel_shift), channel_bins - 1)];
    }
  }
  rows_ += static_cast<int64_t>(all.size() / width);
}

void Statistics::add(const Statistics& other) {
  rows_ += other.rows_;
  for (size_t c = 0; c < channels(); ++c) {
    sums_[c] += other.sums_[c];
    squares_[c] += other.squares_[c];
    raise_peak(c, other.peaks_[c]);
    const std::uint32_t rise = bin_of(peaks_[c], channel_shift) - bin_of(other.peaks_[c], channel_shift);
    for (std::uint32_t place = 0; place < channel_bins; ++place)
      counts_[c * channel_bins + std::min(place + rise, channel_bins - 1)] += other.counts_[c * channel_bins + place];
  }
}

Statistics Halves::whole() const {
  Statistics all = parts[0];
  all.add(parts[1]);
  return all;
}

void Statistics::raise_peak(size_t channel, float peak) {
  if (peak <= peaks_[channel]) return;
  const std::uint32_t rise = bin_of(peak, channel_shift) - bin_of(std::exchange(peaks_[channel], peak), channel_shift);
  std::uint64_t* counts = &counts_[channel * channel_bins];
  for (std::uint32_t place = channel_bins - 1; rise > 0 && place-- > 0;)
    counts[std::min(place + rise, channel_bins - 1)] += std::exchange(counts[place], 0);
}

double Statistics::peak() const { return std::ranges::max(peaks_); }

Histogram Statistics::histogram(std::span<const double> divisors, std::span<const double> costs) const {
  double peak = 0;
  for (size_t c = 0; c < channels(); ++c) peak = std::max(peak, peaks_[c] / divisors[c]);
  Pool pool(peak);
  for (size_t c = 0; c < channels(); ++c) {
    const double cost = costs[c] / static_cast<double>(rows_);
    const double top = peaks_[c] / divisors[c];
    if (top == 0) continue;
    const std::uint32_t top_bin = bin_of(peaks_[c], channel_shift);
    pool.add(top, top, 1, cost);
    for (std::uint32_t place = 0; place < channel_bins; ++place) {
      const auto count = static_cast<double>(counts_[c * channel_bins + place] - (place == 0 ? 1 : 0));
      if (count == 0) continue;
      const auto start = [&](std::uint32_t bin) { return std::min(start_of(bin, channel_shift) / divisors[c], top); };
      const bool is_rest = place == channel_bins - 1;
      pool.add(is_rest ? 0 : start(top_bin - place), is_rest ? 0 : start(top_bin - place + 1), count, cost);
    }
  }
  return std::move(pool.bins);
}

}  // namespace ingot::precision
