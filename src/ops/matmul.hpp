#pragma once

#include "ir/graph.hpp"

namespace ingot {

/// [batch..., m, k] times [batch..., k, n]. The batch axes broadcast as Map's do.
struct MatMul {
  static constexpr std::string_view name = "matmul";
  static Fields fields() { return {}; }
  static Type infer(const Inference& in);
  static Tensor evaluate(const Evaluation& in);
};

}  // namespace ingot
