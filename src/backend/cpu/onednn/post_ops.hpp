#pragma once

#include <dnnl.hpp>
#include <variant>

#include "loop/loop.hpp"

namespace ingot::cpu {

/// One of oneDNN's elementwise functions.
struct Activation {
  dnnl::algorithm algorithm;
  float alpha = 0;
  float beta = 0;
};

/// Adds a step's input, which has the shape of the result.
struct Residual {
  size_t input;
};

using PostOp = std::variant<Activation, Residual>;

/// An epilogue in oneDNN's terms.
struct PostOps {
  std::optional<size_t> bias;  ///< The step's input that holds one number for each index of the last axis.
  std::vector<PostOp> chain;

  /// Whether oneDNN's form of it can turn a NaN into a number, as its minimum and maximum do.
  bool can_lose_nan() const;
};

/// The equivalent of all of a `lower_epilogue`, if there is one. `inputs` are the types of its buffers.
std::optional<PostOps> match_post_ops(const loop::Loop& epilogue, std::span<const DType> inputs);

}  // namespace ingot::cpu
