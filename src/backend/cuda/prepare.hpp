#pragma once

#include "backend/common/schedule.hpp"
#include "backend/cuda/codegen/tactic.hpp"
#include "ingot/precision.hpp"

namespace ingot::cuda {

/// A graph as steps for a GPU, with each buffer's storage type and each step's arithmetic decided.
struct Prepared {
  Schedule schedule;
  std::vector<Problem> problems;  ///< One for each step.
};

Prepared prepare(const Graph& graph, Precision precision, const Target& target);

}  // namespace ingot::cuda
