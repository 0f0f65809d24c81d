// Convolutions and matrix products, described to oneDNN.
#pragma once

#include <dnnl.hpp>

#include "backend/cpu/stored_operand.hpp"

namespace ingot::cpu {

using Layout = dnnl::memory::desc;

const dnnl::engine& cpu_engine();

struct ProblemTypes {
  dnnl::memory::data_type source;
  dnnl::memory::data_type stored_weights;
  dnnl::memory::data_type weights;  ///< As multiplied.
  dnnl::memory::data_type result;
};

/// An anchor at known sizes.
struct Problem {
  std::string name;
  Layout source;
  Layout weights;                        ///< As stored.
  dnnl::memory::data_type weights_type;  ///< As multiplied.
  Layout result;
  bool needs_packed_weights = false;  ///< Whether oneDNN's fast code takes only a layout of its own choice.
  /// The best implementation, or an empty one.
  std::function<dnnl::primitive_desc(const Layout& weights, const dnnl::primitive_attr&)> describe;
};

/// Nothing if oneDNN has no way to say it. A transposed convolution needs its filter from `reverse_taps`.
std::optional<Problem> problem_of(const Node& anchor, const StoredOperand& source, const StoredOperand& weights,
                                  const ProblemTypes& types, const Bindings& bindings);

bool is_transposed_convolution(const Node& anchor);

/// A filter of `shape` with its taps in the opposite order.
Tensor reverse_taps(const Tensor& filter, const Ints& shape);

}  // namespace ingot::cpu
