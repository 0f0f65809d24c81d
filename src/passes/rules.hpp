#pragma once

#include "passes/rewrite.hpp"

namespace ingot {

/// Identities of scalar arithmetic.
std::span<const Rule> algebra_rules();

/// Move transposes and reshapes towards the outputs until they cancel, so that everything between two convolutions
/// runs channels-last and can join an epilogue.
std::span<const Rule> layout_rules();

/// Merge consecutive transposes, and consecutive reshapes. They are the first of the layout rules.
std::span<const Rule> merging_rules();

/// Shorten chains of movement, until kernels can read through them with plain strides.
std::span<const Rule> view_rules();

/// Fold scales, biases and padding into convolutions and products. Every spelling of batch norm comes to these.
std::span<const Rule> weight_rules();

/// Spells an Attention as two products and a softmax. A backend applies it to those that its kernels cannot take.
std::optional<Value> expand_attention(Builder& b, const Match& m);

/// A transposed convolution with spacing s is s plain ones, each with every s-th tap, whose outputs interleave.
/// As one convolution with s times the channels, it multiplies none of the zeros between the inputs.
std::optional<Value> interleave_phases(Builder& b, const Match& m);

/// Computes in float32 whatever the model computes in a half type. Its own casts to those types still round.
Graph widen_halves(const Graph& graph);

}  // namespace ingot
