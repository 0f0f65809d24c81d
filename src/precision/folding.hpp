// Keeps epilogues short: the scales and biases between one layer's sums and the next layer's codes meet in constants.
#pragma once

#include <unordered_set>

#include "passes/rewrite.hpp"

namespace ingot::precision {

/// Movement or a maximum pool, on 8-bit codes.
Value move_codes(Builder& b, const Op& op, Values inputs);

/// The new graph's form of each value of an old one, in the value's own type.
class FloatForms {
 public:
  FloatForms(Builder& b, const Graph& old);

  /// Adds the node with this op, which is its own but for the regions.
  void copy(const Node& node, Graph& graph, const Op& op);
  /// `old` is sums * scales + bias, with a number for each channel in both. The bias may be empty.
  void set_sums(Value old, Value sums, std::span<const float> scales, std::span<const float> bias);
  /// `old` is codes * scales. Each reader converts them for itself, so that the floats are never stored.
  void set_codes(Value old, Value codes, std::span<const float> scales);

  Value of(Value old) { return affine(old, {}, {}); }
  /// `old` times a constant. `folds` says that nothing else will read it as it is.
  Value scaled(Value old, Value factor, bool folds);
  /// Whether a reader of `old` can compute it in its own way, without that being done twice.
  bool can_fold(Value old) const;

  /// One number if they are all the same.
  Value per_channel(std::span<const float> numbers);

 private:
  struct Linear {
    Value base;
    Value scale;
    Value bias = {};
    bool is_codes = false;
  };

  // These give old * factor + offset. A null factor is 1, and a null offset is 0.
  Value affine(Value old, Value factor, Value offset);
  Value operand_affine(Value old, Value factor, Value offset);
  Value folded(Value old, Value factor, Value offset);
  Value multiply_add(Value x, Value factor, Value offset);

  bool starts_in_8_bits(Value old) const;
  bool is_linear_step(Value old) const;
  Value times(Value a, Value b) { return a && b ? b_.mul(a, b) : a ? a : b; }
  Value plus(Value a, Value b) { return a && b ? b_.add(a, b) : a ? a : b; }

  Builder& b_;
  ValueMap mapped_;
  std::unordered_map<Value, size_t> uses_;
  std::unordered_map<Value, Linear> linear_;
  std::unordered_set<Value> from_8_bits_;  ///< Sums, and what linear steps that are their only readers make of them.
};

}  // namespace ingot::precision
