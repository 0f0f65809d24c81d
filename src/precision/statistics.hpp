// What calibration remembers of a tensor. Its size does not grow with the samples, and neither their order nor their
// grouping changes a count.
#pragma once

#include <array>

#include "ir/graph.hpp"

namespace ingot::precision {

/// The magnitudes from `low` to `high`, taken as evenly spread.
struct Bin {
  double low = 0;
  double high = 0;
  double count = 0;
  double weight = 0;  ///< The count, times what an error in one of them costs.
};

/// In ascending order. The last bin ends at the largest magnitude, and zeros lie in a bin that starts at 0.
using Histogram = std::vector<Bin>;

/// The size of the last axis, or 1 if that cannot be a list of channels.
int64_t channel_count(Value value);

class Statistics {
 public:
  explicit Statistics(int64_t channels);

  /// Throws if the float32 tensor holds NaN or infinity.
  void add(const Tensor& tensor);
  void add(const Statistics& other);

  size_t channels() const { return peaks_.size(); }
  /// How many values each channel has held.
  int64_t rows() const { return rows_; }
  /// The largest magnitude.
  double peak() const;
  double peak(size_t channel) const { return peaks_[channel]; }
  double mean(size_t channel) const { return sums_[channel] / static_cast<double>(rows_); }
  double mean_square(size_t channel) const { return squares_[channel] / static_cast<double>(rows_); }
  double variance(size_t channel) const { return std::max(mean_square(channel) - mean(channel) * mean(channel), 0.0); }

  /// Of all channels together, each divided by its divisor, with a weight for each element that adds up to `costs`.
  Histogram histogram(std::span<const double> divisors, std::span<const double> costs) const;

 private:
  void raise_peak(size_t channel, float peak);

  int64_t rows_ = 0;
  std::vector<float> peaks_;
  std::vector<double> sums_;
  std::vector<double> squares_;
  /// For each channel, logarithmic bins from the one that holds its peak downwards. The last takes all the rest.
  std::vector<std::uint64_t> counts_;
};

/// Of every other sample, so that what is chosen on one half can be judged on the other.
struct Halves {
  explicit Halves(int64_t channels) : parts{Statistics(channels), Statistics(channels)} {}
  Statistics whole() const;

  std::array<Statistics, 2> parts;
};

}  // namespace ingot::precision
