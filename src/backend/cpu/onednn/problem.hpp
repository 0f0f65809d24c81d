// Convolutions and matrix products, described to oneDNN.
#pragma once

#include <dnnl.hpp>

#include "ir/graph.hpp"

namespace ingot::cpu {

using Layout = dnnl::memory::desc;

const dnnl::engine& cpu_engine();

/// A stored float32 tensor that an anchor reads.
struct StoredOperand {
  size_t input;  ///< Which of the step's inputs.
  Shape shape;
  Shape strides;
};

/// The input that `operand`, a value of `body`, is a reshape and then a transpose of.
std::optional<StoredOperand> stored_operand(const Graph& body, Value operand);

/// An anchor at known sizes.
struct Problem {
  std::string name;
  Layout source;
  Layout weights;  ///< As stored.
  Layout bias;
  Layout result;
  bool needs_packed_weights = false;  ///< Whether oneDNN's fast code takes only a layout of its own choice.
  /// The best implementation, or an empty one. `bias` may be empty.
  std::function<dnnl::primitive_desc(const Layout& weights, const Layout& bias, const dnnl::primitive_attr&)> describe;
};

/// Nothing if oneDNN has no way to say it. A transposed convolution needs its filter from `reverse_taps`.
std::optional<Problem> problem_of(const Node& anchor, const StoredOperand& source, const StoredOperand& weights,
                                  const Bindings& bindings);

bool is_transposed_convolution(const Node& anchor);

/// A filter of `shape` with its taps in the opposite order.
Tensor reverse_taps(const Tensor& filter, const Ints& shape);

}  // namespace ingot::cpu
