// How far an engine is from fp32.
//
// A rounding can break a tie or reorder two detections, after which outputs differ altogether and yet nothing is
// wrong. So an output that follows from such a decision is judged by the tensors that the decision was made from.
#pragma once

#include "ingot/engine.hpp"
#include "ir/graph.hpp"

namespace ingot::precision {

/// One call, and what fp32 gives for it.
struct Example {
  Arrays inputs;
  Arrays expected;
  size_t turns = 0;  ///< Of all its loops.
};

class Comparison {
 public:
  explicit Comparison(const Model& model);

  /// The model's outputs, and then the tensors that stand in for some of them.
  const Values& outputs() const { return outputs_; }
  bool has_stand_ins() const { return outputs_.size() > own_outputs_; }
  /// Whether the output follows from no such decision, and is not random.
  bool is_steady(const std::string& output) const { return !exceptions_.contains(output); }

  /// The largest relative L2 error of an output that the engine has, over all the examples together. It is infinite if
  /// a call fails, or if a finite number is no longer finite.
  double error_of(const Engine& engine, std::span<const Example> examples) const;

  /// The same for one call, with every output judged as it is.
  static double largest_error(const Arrays& actual, const Arrays& expected);

 private:
  enum class Judged : std::uint8_t { in_place, sorted, by_stand_ins };

  size_t own_outputs_;
  Values outputs_;
  std::map<std::string, Judged> exceptions_;
};

}  // namespace ingot::precision
