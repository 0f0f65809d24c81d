// Operands that decide which nodes a row adds, and that arrive only when the model runs.
#pragma once

#include "import/onnx/datum.hpp"

namespace ingot::onnx {

/// Leaves a row that cannot go on until it is told which of `cases` the elements of `operand` are.
struct Undecided {
  Value operand;
  std::vector<Ints> cases;
};

/// Every way to pick `count` different axes. Throws if there are too many to give each a branch.
std::vector<Ints> possible_axes(int64_t count, size_t rank, bool is_ordered);

/// Runs `import` in one branch for each case. A case for which it throws fails the calls that bring it.
Data branch_on(Builder& b, const Undecided& undecided, const std::function<Data(const Ints&)>& import);

}  // namespace ingot::onnx
