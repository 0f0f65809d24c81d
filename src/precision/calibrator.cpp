#include "precision/calibrator.hpp"

#include <algorithm>
#include <cmath>

#include "ops/movement.hpp"
#include "precision/balancing.hpp"
#include "precision/ranges.hpp"
#include "precision/weights.hpp"

namespace ingot::precision {
namespace {

/// Floats are as exact below the top of their range as at it, so room for larger inputs costs float8 nothing.
constexpr double float8_headroom = 2;

Value with_same_channel_means(Value x) {
  const bool only_rearranges = (x.made_by<Reshape>() || x.made_by<Transpose>()) && carries_codes(*x.node) &&
                               channel_count(x) == channel_count(x.operand(0));
  return only_rearranges ? with_same_channel_means(x.operand(0)) : x;
}

}  // namespace

Scales scales_for(const Sites& sites, const Ranges& ranges, Precision precision) {
  Scales scales;
  for (const Site& site : sites.all()) {
    std::vector<float>& own = scales.emplace_back();
    const auto found = ranges.find(site.value);
    if (found == ranges.end()) continue;
    const double top = precision == Precision::fp8 ? largest_float8 / float8_headroom : levels_of(site);
    const auto scale = static_cast<float>(std::min(found->second, site.bound) / top);
    if (std::isnormal(scale)) own.assign(channel_count(site.value), scale);
  }
  return scales;
}

Calibrator::Calibrator(const Sites& sites, const Values& others) : sites_(sites) {
  const auto observe = [&](Value value) { seen_.try_emplace(value, channel_count(value)); };
  for (const Site& site : sites.all()) observe(site.value);
  for (const Node* layer : sites.layers()) observe(with_same_channel_means(layer->inputs[0]));
  std::ranges::for_each(others, observe);
}

std::vector<Probe> Calibrator::probes() {
  std::vector<Probe> probes;
  const auto add_to = [this](Halves& halves) {
    return [this, &halves](const Tensor& x) { halves.parts[half_].add(x); };
  };
  for (auto& [value, halves] : seen_) probes.push_back({value, add_to(halves)});
  for (const Site& site : sites_.all()) {
    if (site.averaged) probes.push_back({site.averaged, add_to(seen_.at(site.value))});
  }
  return probes;
}

Ranges Calibrator::ranges(const Calibration& calibration, Precision precision) const {
  Ranges ranges;
  for (const auto& [value, halves] : seen_) {
    const Statistics statistics = halves.whole();
    if (statistics.peak() == 0) continue;
    const auto site = sites_.find(value);
    const int levels = levels_of(site ? sites_.all()[*site] : Site{value});
    const bool clips = precision == Precision::int8 || calibration.method == RangeMethod::percentile;
    ranges[value] = clips ? choose_range(statistics, calibration, levels) : statistics.peak();
  }
  return ranges;
}

Scales Calibrator::scales(const Calibration& calibration, Precision precision) const {
  Scales scales = scales_for(sites_, ranges(calibration, precision), precision);
  if (precision != Precision::int8 || calibration.method != RangeMethod::automatic) return scales;
  // Layers that share their weights, as in an unrolled loop, could not share their codes.
  std::unordered_map<Value, size_t> uses;
  for (const Node* layer : sites_.layers()) ++uses[layer->inputs[1]];
  const auto shares_weights = [&](const Node* layer) { return uses[layer->inputs[1]] > 1; };
  for (size_t site = 0; site < scales.size(); ++site) {
    if (scales[site].empty() || std::ranges::any_of(sites_.all()[site].readers, shares_weights)) continue;
    scales[site] = balanced_scales(sites_, site, seen_.at(sites_.all()[site].value));
  }
  return scales;
}

std::optional<Statistics> Calibrator::input_of(const Node& layer) const {
  Statistics statistics = seen_.at(with_same_channel_means(layer.inputs[0])).whole();
  return statistics.rows() == 0 ? std::nullopt : std::optional(std::move(statistics));
}

}  // namespace ingot::precision
