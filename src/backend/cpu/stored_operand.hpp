#pragma once

#include "ir/graph.hpp"

namespace ingot::cpu {

/// A stored tensor that an anchor reads.
struct StoredOperand {
  size_t input;  ///< Which of the step's inputs.
  Shape shape;
  Shape strides;
};

/// The input that `operand`, a value of `body`, is a reshape and then a transpose of.
std::optional<StoredOperand> stored_operand(const Graph& body, Value operand);

}  // namespace ingot::cpu
