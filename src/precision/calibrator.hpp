// From the values that a graph's sites held to their scales.
#pragma once

#include "ingot/accuracy.hpp"
#include "precision/probes.hpp"
#include "precision/sites.hpp"
#include "precision/statistics.hpp"

namespace ingot::precision {

/// For each site, what one step of each channel's codes stands for. Empty for a site that has no range.
using Scales = std::vector<std::vector<float>>;

/// The largest magnitude of some tensors, each with one scale for all its channels.
using Ranges = std::unordered_map<Value, double>;

/// The scales of the sites that have a range.
Scales scales_for(const Sites& sites, const Ranges& ranges, Precision precision);

class Calibrator {
 public:
  /// It also finds the ranges of `others`.
  Calibrator(const Sites& sites, const Values& others);

  /// They point into this object.
  std::vector<Probe> probes();
  /// Says that the graph is about to run on another sample.
  void next_call() { half_ = 1 - half_; }

  Ranges ranges(const Calibration& calibration, Precision precision) const;
  Scales scales(const Calibration& calibration, Precision precision) const;
  /// Of input 0 of a layer. Nothing if it never ran.
  std::optional<Statistics> input_of(const Node& layer) const;

 private:
  const Sites& sites_;
  std::unordered_map<Value, Halves> seen_;
  size_t half_ = 1;
};

}  // namespace ingot::precision
