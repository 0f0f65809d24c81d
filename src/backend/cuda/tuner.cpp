#include "backend/cuda/tuner.hpp"

#include <algorithm>
#include <cmath>

#include "backend/cuda/nvrtc.hpp"
#include "backend/cuda/parallel.hpp"
#include "backend/cuda/workbench.hpp"
#include "base/hash.hpp"
#include "ops/text.hpp"

namespace ingot::cuda {
namespace {

std::string contest_key(const Problem& problem, const Bindings& profile, std::string_view hardware) {
  std::string text = format("{} {} {}", hardware, static_cast<int>(problem.math), print_graph(*problem.body));
  for (const Slot& slot : problem.slots) text += format(" {} {} {}", slot.dtype, slot.is_constant, slot.is_narrowed);
  for (const auto& node : problem.body->nodes()) text += format("{}", evaluate(node->result().shape(), profile));
  return kernel_key(text, problem.target.architecture);
}

std::optional<size_t> earlier_winner(const Contest& contest, const Records& saved) {
  if (contest.candidates.size() == 1) return 0;
  const auto record = saved.find(contest.key);
  const auto name = record != saved.end() ? record->second : read_cache(contest.key);
  const auto found = std::ranges::find(contest.candidates, name.value_or(""), &Candidate::name);
  if (found == contest.candidates.end()) return std::nullopt;
  return found - contest.candidates.begin();
}

void time_candidates(Contest& contest, std::span<const Tactic> tactics, int device, KernelLibrary& library) {
  contest.winner = 0;
  std::optional<Workbench> bench;
  try {
    bench.emplace(device, *contest.problem, *contest.profile);
  } catch (const Error&) {
    return;  // The sizes to tune for do not fit on this GPU, but others may.
  }
  double fastest = HUGE_VAL;
  for (size_t i = 0; i < tactics.size(); ++i) {
    const double time = bench->measure(tactics[i], library.load(device, tactics[i])).value_or(HUGE_VAL);
    if (time >= fastest) continue;
    fastest = time;
    contest.winner = i;
  }
  write_cache(contest.key, contest.candidates[*contest.winner].name);
}

}  // namespace

Contests list_contests(std::span<const Problem> problems, std::span<const Bindings> profiles,
                       std::string_view hardware) {
  Contests contests;
  std::map<std::string, size_t> places;
  for (const Problem& problem : problems) {
    auto& entries = contests.of_step.emplace_back();
    for (const Bindings& profile : profiles) {
      const auto [place, is_new] = places.try_emplace(contest_key(problem, profile, hardware), contests.all.size());
      if (is_new) contests.all.push_back({&problem, &profile, place->first, candidates_for(problem, profile)});
      entries.push_back(place->second);
    }
  }
  return contests;
}

std::vector<Tactic> write_tactics(std::span<const Candidate> candidates, const Progress& progress) {
  std::vector<Tactic> tactics(candidates.size());
  run_in_parallel(tactics.size(), [&](size_t i) { tactics[i] = candidates[i].write(); }, "writing kernels", progress);
  return tactics;
}

void decide(std::vector<Contest>& contests, int device, KernelLibrary& library, const Records& saved,
            const Progress& progress) {
  std::vector<Contest*> open;
  std::vector<Candidate> candidates;
  for (Contest& contest : contests) {
    if (!contest.winner) contest.winner = earlier_winner(contest, saved);
    if (contest.winner) continue;
    open.push_back(&contest);
    candidates.insert(candidates.end(), contest.candidates.begin(), contest.candidates.end());
  }
  const std::vector<Tactic> tactics = write_tactics(candidates, progress);
  library.compile(tactics, progress);
  std::span<const Tactic> rest = tactics;
  for (size_t i = 0; i < open.size(); ++i) {
    report(progress, "timing tactics", i, open.size());
    time_candidates(*open[i], rest.first(open[i]->candidates.size()), device, library);
    rest = rest.subspan(open[i]->candidates.size());
  }
}

}  // namespace ingot::cuda
