// Range analysis: what a tensor can hold, whatever the inputs are.
#pragma once

#include <limits>
#include <unordered_map>

#include "ir/graph.hpp"

namespace ingot::precision {

/// An infinite end means that nothing is known.
struct Interval {
  double low = -std::numeric_limits<double>::infinity();
  double high = std::numeric_limits<double>::infinity();
};

/// Bounds start at constants, narrow integers and bounded functions, and end at products and sums, whose worst cases
/// say nothing about real values.
class Intervals {
 public:
  /// Of this graph alone, without its regions.
  explicit Intervals(const Graph& graph);
  Interval operator()(Value value) const;

 private:
  Interval of_node(const Node& node) const;

  std::unordered_map<Value, Interval> known_;
};

}  // namespace ingot::precision
