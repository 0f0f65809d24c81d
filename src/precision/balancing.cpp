#include "precision/balancing.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "precision/ranges.hpp"
#include "precision/weights.hpp"

namespace ingot::precision {
namespace {

using PerChannel = std::vector<double>;

/// How many times the range that fits the samples best is taken, for the sake of unseen inputs.
constexpr auto rooms = std::to_array({1.05, 1.12, 1.2, 1.3, 1.45, 1.6, 1.8, 2.0, 2.5, 3.0});
constexpr double room_for_one_sample = 1.3;

/// A way to choose the scales, and the error that it leaves.
struct Kind {
  double strength = 0;
  double room = 1;
  double error = std::numeric_limits<double>::infinity();
};

/// A layer that reads the site, and the site's channel for each of its own. Those of other sites have none.
struct Reader {
  Weights weights;
  std::vector<std::optional<size_t>> channels = {};
  double signal = 0;  ///< The variance that the site gives its outputs, in all.
};

class Balancer {
 public:
  Balancer(const Sites& sites, size_t site, const Halves& halves)
      : site_(sites.all()[site]), halves_(halves), statistics_(halves.whole()), costs_(statistics_.channels()) {
    for (const Node* layer : site_.readers) {
      Reader& reader = readers_.emplace_back(Reader{Weights(*layer)});
      for (const Channel& channel : sites.channels_of(layer->inputs[0]))
        reader.channels.push_back(channel.site == site ? std::optional(channel.index) : std::nullopt);
      reader.signal = add_costs(gains_of(reader));
    }
    if (site_.has_other_readers || readers_.empty()) add_costs(PerChannel(costs_.size(), 1));
  }

  std::vector<float> best_scales() const {
    const bool can_judge = std::ranges::all_of(halves_.parts, [](const Statistics& half) { return half.peak() > 0; });
    Kind best{.room = room_for_one_sample};
    for (const double strength : {0.0, 0.25, 0.5, 0.75, 1.0}) {
      if (!can_judge) break;
      if (const Kind kind = judged(strength); kind.error < best.error) best = kind;
    }
    const PerChannel shares = shares_at(best.strength, statistics_);
    const double range = least_error_range(histogram_of(statistics_, shares), levels_) * best.room;
    std::vector<float> scales;
    for (const double share : shares)
      scales.push_back(static_cast<float>(std::min(range * share, site_.bound) / levels_));
    return scales;
  }

 private:
  Histogram histogram_of(const Statistics& seen, const PerChannel& shares) const {
    PerChannel costs = costs_;
    for (size_t c = 0; c < costs.size(); ++c) costs[c] *= shares[c] * shares[c];
    return seen.histogram(shares, costs);
  }

  /// With the room that serves this strength best.
  Kind judged(double strength) const {
    std::array<double, rooms.size()> errors{};
    for (size_t half = 0; half < 2; ++half) {
      const Statistics& seen = halves_.parts[half];
      const PerChannel shares = shares_at(strength, seen);
      const double range = least_error_range(histogram_of(seen, shares), levels_);
      const Histogram unseen = histogram_of(halves_.parts[1 - half], shares);
      for (size_t i = 0; i < rooms.size(); ++i) errors[i] += quantization_error(unseen, range * rooms[i], levels_) / 2;
    }
    const auto* least = std::ranges::min_element(errors);
    return {strength, rooms[least - errors.begin()], *least + weight_error(shares_at(strength, statistics_))};
  }

  /// For each channel, how much the layer magnifies its squared errors.
  PerChannel gains_of(const Reader& reader) const {
    PerChannel own(reader.channels.size());
    const auto* values = reader.weights.tensor().data<float>();
    reader.weights.for_each([&](size_t place, size_t /*output*/, size_t /*tap*/, size_t channel) {
      own[channel] += static_cast<double>(values[place]) * values[place];
    });
    PerChannel gains(costs_.size());
    for (size_t c = 0; c < own.size(); ++c) {
      if (reader.channels[c]) gains[*reader.channels[c]] += own[c];
    }
    return gains;
  }

  /// Counts a reader's errors relative to its signal, which it returns.
  double add_costs(const PerChannel& gains) {
    constexpr double weight_of_mean = 1e-3;
    double signal = std::numeric_limits<double>::min();
    for (size_t c = 0; c < gains.size(); ++c)
      signal += gains[c] * (statistics_.variance(c) + weight_of_mean * statistics_.mean_square(c));
    for (size_t c = 0; c < gains.size(); ++c) costs_[c] += gains[c] / signal;
    return signal;
  }

  /// Each channel's part of the range. At strength 1 all channels fill their codes, and towards 0 all their weights do.
  PerChannel shares_at(double strength, const Statistics& seen) const {
    if (strength == 0) return PerChannel(costs_.size(), 1);
    // A channel that the samples hardly woke gets room to matter as much as this part of the one that matters most.
    const double least_effect = std::clamp(2 / std::sqrt(static_cast<double>(seen.rows())), 1.0 / 32, 1.0);
    const double slightest_cost = std::ranges::max(costs_) * 1e-24 + std::numeric_limits<double>::min();
    PerChannel gains;
    double greatest_effect = 0;
    for (size_t c = 0; c < costs_.size(); ++c) {
      gains.push_back(std::sqrt(std::max(costs_[c], slightest_cost)));
      greatest_effect = std::max(greatest_effect, seen.peak(c) * gains[c]);
    }
    const double overall_peak = seen.peak();
    PerChannel shares;
    for (size_t c = 0; c < costs_.size(); ++c) {
      const double peak = std::max(seen.peak(c), std::min(least_effect * greatest_effect / gains[c], overall_peak));
      const double gain = std::max(gains[c], least_effect * greatest_effect / peak);
      shares.push_back(std::pow(peak, strength) * std::pow(gain, strength - 1));
    }
    const double largest = std::ranges::max(shares);
    for (double& share : shares) share /= largest;
    return shares;
  }

  /// What rounding the readers' weights costs, once these shares are folded into them. Bias correction removes the part
  /// that the means would add.
  double weight_error(const PerChannel& shares) const {
    double error = 0;
    for (const Reader& reader : readers_) {
      const Weights& weights = reader.weights;
      std::vector<float> scales(reader.channels.size());
      PerChannel group_variances(weights.groups());
      for (size_t c = 0; c < scales.size(); ++c) {
        const auto channel = reader.channels[c];
        if (!channel) continue;
        scales[c] = static_cast<float>(shares[*channel]);
        group_variances[c / weights.channels_per_group()] +=
            statistics_.variance(*channel) / std::pow(shares[*channel], 2);
      }
      const size_t taps = weights.depth() / weights.channels_per_group();
      const std::vector<float> peaks = weights.peaks(scales);
      for (size_t output = 0; output < peaks.size(); ++output) {
        const double variance = group_variances[output / (peaks.size() / weights.groups())];
        error += std::pow(peaks[output] / 127, 2) / 12 * variance * static_cast<double>(taps) / reader.signal;
      }
    }
    return error;
  }

  const Site& site_;
  int levels_ = levels_of(site_);
  const Halves& halves_;
  Statistics statistics_;
  std::vector<Reader> readers_;
  PerChannel costs_;  ///< What a squared error in each channel adds to the relative squared errors of the readers.
};

}  // namespace

std::vector<float> balanced_scales(const Sites& sites, size_t site, const Halves& halves) {
  return Balancer(sites, site, halves).best_scales();
}

}  // namespace ingot::precision
