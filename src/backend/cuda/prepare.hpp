#pragma once

#include "backend/common/program.hpp"
#include "backend/common/schedule.hpp"
#include "backend/cuda/codegen/tactic.hpp"

namespace ingot::cuda {

/// A graph as steps for a GPU, with each buffer's storage type and each step's arithmetic decided.
struct Prepared {
  Schedule schedule;
  std::vector<Problem> problems;  ///< One for each step.
};

Prepared prepare(const Graph& graph, const CompileOptions& options, const Target& target);

}  // namespace ingot::cuda
