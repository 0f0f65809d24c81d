// The inputs and outputs of a model that are not plain tensors. The graph holds each as a list.
#pragma once

#include "ir/graph.hpp"

namespace ingot {

/// Passes on a list that is an input or an output of the model, and says what callers see there.
/// An optional is a list of no item or one, and so may hold another list.
struct Port {
  static constexpr std::string_view name = "port";
  static constexpr Nature nature = Nature::effect;
  bool is_sequence = false;
  bool is_optional = false;  ///< If it is neither, the list holds one tensor, whose rank differs between calls.
  DType dtype = DType::f32;
  bool has_rank = false;
  Ints sizes = {};  ///< Of each tensor. Negative where they may differ.
  Fields fields() {
    return {{"is_sequence", &is_sequence},
            {"is_optional", &is_optional},
            {"dtype", &dtype},
            {"has_rank", &has_rank},
            {"sizes", &sizes}};
  }
  static Type infer(const Inference& in) {
    require(in[0].dtype == DType::list, "{} is not a list", in[0]);
    return in[0];
  }
  static Tensor evaluate(const Evaluation& in) { return in[0]; }
};

}  // namespace ingot
