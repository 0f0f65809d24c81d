#pragma once

#include "ir/graph.hpp"

namespace ingot {

/// What a backend's convolutions, products and pools can take in.
struct FusionPolicy {
  /// Whether the op can read operand `index` through movement ops, instead of from a stored tensor.
  std::function<bool(const Node& anchor, size_t index)> reads_through;
  /// Scalar factors are inputs too, so that layers which differ only in their scales have the same body.
  bool passes_scales = false;
  bool concat_takes_epilogue = false;
  /// A gather of many rows does not read through a transpose that makes them slow to fetch.
  bool stores_scrambled_tables = false;
  /// Whether it computes each element of that operand about once, so that arithmetic there need not be stored.
  std::function<bool(const Node& node, size_t index)> reads_once = [](const Node& /*node*/, size_t /*index*/) {
    return false;
  };
};

/// Groups a graph of kernel ops into steps. The result holds only parameters, constants, reshapes (which rename a
/// stored tensor) and Fused nodes with one result each. Every output is made by a step, and no two share their storage.
///
/// A Fused body has at most one anchor: a Conv, MatMul, Attention, Pool, Reduce, Softmax, Normalize or Concat. From the
/// anchor to the result there are only Map and Cast nodes of the anchor's shape.
/// Constants of one element are inside the body; larger ones are inputs. An ordering op is an anchor too, and is alone
/// in its body with its parameters.
Graph fuse(const Graph& graph, const FusionPolicy& policy);

/// The anchor of a Fused body, or null if it is a plain loop.
const Node* anchor_of(const Graph& body);

/// For each operand of an anchor that reads only stored tensors, which parameter of the body it is.
std::vector<size_t> operand_parameters(const Graph& body);

}  // namespace ingot
