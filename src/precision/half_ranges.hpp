// Finds the activations that float16 cannot hold.
#pragma once

#include "precision/probes.hpp"

namespace ingot::precision {

/// Starts from range analysis, and learns more from each call of a graph that has its probes.
class HalfRanges {
 public:
  explicit HalfRanges(const Graph& graph);

  /// They point into this object.
  std::vector<Probe> probes();
  /// The nodes that make such a tensor, and the products that multiply it.
  Reasons wide_layers() const;

 private:
  /// A tensor that an fp16 engine would round.
  struct Watched {
    Value value;
    Sources layers;
    double bound = 0;  ///< What range analysis says that it can reach, if it knows.
    double peak = 0;   ///< The largest magnitude seen.
  };

  void watch(const Graph& graph);

  std::vector<Watched> watched_;
};

}  // namespace ingot::precision
