#pragma once

#include "backend/cuda/kernel_library.hpp"

namespace ingot::cuda {

/// The choice of a tactic for one step at one size. Identical steps share a contest.
struct Contest {
  const Problem* problem;
  const Bindings* profile;
  std::string key;
  std::vector<Candidate> candidates;
  std::optional<size_t> winner = {};
};

struct Contests {
  std::vector<Contest> all;
  std::vector<std::vector<size_t>> of_step;  ///< For each step and each profile, a place in `all`.
};

/// `hardware` names the GPU: a timing holds for no other.
Contests list_contests(std::span<const Problem> problems, std::span<const Bindings> profiles,
                       std::string_view hardware);

/// Gives every contest a winner: from the engine's records, else from the user's cache, else by timing.
void decide(std::vector<Contest>& contests, int device, KernelLibrary& library, const Records& saved,
            const Progress& progress);

std::vector<Tactic> write_tactics(std::span<const Candidate> candidates, const Progress& progress);

}  // namespace ingot::cuda
