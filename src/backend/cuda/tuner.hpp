#pragma once

#include "backend/cuda/kernel_library.hpp"

namespace ingot::cuda {

/// The choice of tactics for one step, or one group of steps, at one size. Identical ones share a contest.
struct Contest {
  std::span<const Problem> steps;
  const Bindings* profile;
  std::string key;
  std::vector<Candidate> candidates;
  std::optional<size_t> winner = {};

  const Candidate& chosen() const { return candidates.at(winner.value()); }
};

class Contests {
 public:
  /// `hardware` names the GPU: a timing holds for no other.
  explicit Contests(std::string_view hardware) : hardware_(hardware) {}

  /// The contest's place in `all`. Its candidates are listed only if it is new.
  size_t enter(std::span<const Problem> steps, const Bindings& profile,
               const std::function<std::vector<Candidate>()>& list);

  std::vector<Contest> all;

 private:
  std::string hardware_;
  std::map<std::string, size_t> places_;
};

/// Gives every contest a winner: from the engine's records, else from the user's cache, else by timing.
void decide(std::vector<Contest>& contests, int device, KernelLibrary& library, const Records& saved,
            const Progress& progress);

/// Writes and compiles them.
std::vector<Tactics> build_tactics(std::span<const Candidate> candidates, KernelLibrary& library,
                                   const Progress& progress);

}  // namespace ingot::cuda
