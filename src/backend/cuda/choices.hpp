#pragma once

#include "backend/cuda/tuner.hpp"

namespace ingot::cuda {

/// The tactics of a whole program.
struct Choices {
  Records names;  ///< Each contest's winner, by its key.
  std::vector<Candidate> winners;
  std::vector<std::vector<size_t>> sequences;  ///< For each profile, the winners that run its steps, in order.
};

/// Gives the contests their winners.
using Judge = std::function<void(std::vector<Contest>&)>;

/// Each step finds its best tactic. Then each group's kernels compete with its steps' best.
Choices choose_tactics(std::span<const Problem> steps, std::span<const Bindings> profiles, std::string_view hardware,
                       const Judge& judge);

}  // namespace ingot::cuda
