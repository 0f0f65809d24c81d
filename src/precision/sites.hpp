// Which layers can compute in 8 bits, and where their inputs are quantized.
#pragma once

#include "ingot/precision.hpp"
#include "precision/layers.hpp"

namespace ingot::precision {

/// Whether the node can work on 8-bit codes as it does on the numbers, with each channel keeping its scale.
bool carries_codes(const Node& node);
/// The operands of such a node that hold codes.
std::span<const Value> carried_operands(const Node& node);

/// The graph with each layer's input given the channels of its weights, where only a check made them equal.
Graph with_known_channels(const Graph& graph);

/// A tensor that is quantized where it is made. Every layer that it reaches through movement reads those codes.
struct Site {
  Value value;
  bool is_signed = true;
  double bound = 0;                       ///< No magnitude is greater. It may be infinite.
  std::vector<const Node*> readers = {};  ///< The layers.
  const Node* maker = nullptr;            ///< If it has none: the convolution whose result it keeps small.
  bool has_other_readers = false;         ///< Such as a residual sum.
  /// If it is a weighted mean, as attention's result is: the values, any one of which a short sequence gives whole.
  Value averaged = {};
  bool follows_product = false;
};

/// One channel of a site.
struct Channel {
  size_t site;
  size_t index;
};

/// Of a graph and its regions, which must outlive it.
class Sites {
 public:
  /// `precision` is int8 or fp8.
  Sites(const Graph& graph, Precision precision, const Bindings& sizes);

  /// The products with constant weights that gain from 8 bits.
  const std::vector<const Node*>& layers() const { return layers_; }
  /// The other products.
  const Reasons& left_wide() const { return left_wide_; }
  const std::vector<Site>& all() const { return sites_; }
  std::optional<size_t> find(Value value) const;

  /// The sites whose codes move to `value`.
  std::set<size_t> sites_under(Value value) const;
  /// Where each place along the last axis comes from, for a value that only sites move to.
  std::vector<Channel> channels_of(Value value) const;

 private:
  void find_layers(const Graph& graph, Precision precision);
  void leave_small_layers(const Graph& graph, const Bindings& sizes);
  void find_sites(const Graph& graph);
  void add_sites_under(Value value);
  void agree_on_signs();

  std::vector<const Node*> layers_;
  Reasons left_wide_;
  std::vector<Site> sites_;
  std::unordered_map<Value, size_t> places_;
};

}  // namespace ingot::precision
