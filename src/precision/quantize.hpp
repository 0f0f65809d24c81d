// Rewrites a float graph so that its layers compute in 8 bits.
#pragma once

#include "precision/calibrator.hpp"
#include "precision/weights.hpp"

namespace ingot::precision {

/// A graph's layers in 8 bits. The graph and the sites must outlive it.
class Quantizer {
 public:
  /// A calibrator, if there is one, serves bias correction.
  Quantizer(const Sites& sites, Scales scales, Precision precision, const Calibrator* calibrator);

  /// The layers whose input has no range.
  const Reasons& without_range() const { return without_range_; }
  bool has_layers() const { return !layers_.empty(); }

  /// `graph` is the one that the sites are of. The layers in `left_wide` stay in floats.
  Graph rewrite(const Graph& graph, const Sources& left_wide) const;

 private:
  class Rewriter;

  struct QuantizedLayer {
    QuantizedWeights weights;
    std::vector<float> bias = {};  ///< Empty if there is no correction.
  };

  /// For each place along the last axis of a value that sites move to. Empty if one of them has no range.
  std::vector<float> channel_scales(Value value) const;

  const Sites& sites_;
  Scales scales_;
  Precision precision_;
  std::unordered_map<const Node*, QuantizedLayer> layers_;
  Reasons without_range_;
};

}  // namespace ingot::precision
