#pragma once

#include "ir/graph.hpp"

namespace ingot {

/// [batch..., m, k] times [batch..., k, n]. The batch axes broadcast as Map's do.
struct MatMul {
  static constexpr std::string_view name = "matmul";
  /// The operands are (uint8 or int8) and int8, with int32 sums; or both float8, with float32 sums.
  bool widens = false;
  Fields fields() { return {{"widens", &widens}}; }
  Type infer(const Inference& in) const;
  static Tensor evaluate(const Evaluation& in);
};

}  // namespace ingot
