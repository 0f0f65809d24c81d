// Finds the layers of transformers in the core ops that importers spell them in.
#pragma once

#include "passes/rewrite.hpp"

namespace ingot {

/// Layer, RMS, group and instance norms become Normalize, with their scale and shift after it.
std::optional<Value> recognize_norm(Builder& b, const Match& m);

/// A softmax that is written out, or whose input has its largest element subtracted, becomes a plain Softmax.
/// A written-out log softmax takes the form that keeps its small results.
std::optional<Value> recognize_softmax(Builder& b, const Match& m);

/// Any arrangement of either GELU becomes the one that `gelu` writes. It also matches that one, so it runs only once.
std::optional<Value> recognize_gelu(Builder& b, const Match& m);

/// The concat of a rotary embedding, which swaps each pair of elements and negates one, becomes a reversed read.
std::optional<Value> recognize_rotation(Builder& b, const Match& m);

/// A product with the softmax of a scaled and masked product becomes Attention.
std::optional<Value> recognize_attention(Builder& b, const Match& m);

/// Takes scales and repeated heads out of an Attention's operands, and repeats out of its bias.
std::optional<Value> tidy_attention(Builder& b, const Match& m);

/// The products with constant weights that make one Attention's operands from one input become slices of one product.
Graph merge_projections(const Graph& graph);

}  // namespace ingot
