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

std::string contest_key(std::span<const Problem> steps, const Bindings& profile, std::string_view hardware) {
  std::string text(hardware);
  for (const Problem& step : steps) {
    text += format(" {} {}", static_cast<int>(step.math), print_graph(*step.body));
    for (const Slot& slot : step.slots) {
      const auto maker =
          std::ranges::find(steps, slot.buffer, [](const Problem& other) { return other.slots.back().buffer; });
      text += format(" {} {} {} {}", slot.dtype, slot.is_constant, slot.is_narrowed, maker - steps.begin());
    }
    if (&step != &steps.back()) text += format(" {}", step.slots.back().readers > 1);
    for (const auto& node : step.body->nodes()) text += format("{}", evaluate(node->result().shape(), profile));
  }
  return kernel_key(text, steps.front().target.architecture);
}

/// A step this small takes as long as its launch, whatever its tactic.
bool is_trivial(const Contest& contest) {
  constexpr int64_t few_elements = 2048;
  return contest.steps.size() == 1 && std::ranges::all_of(contest.steps.front().body->nodes(), [&](const auto& node) {
           return element_count(node->result().shape()).evaluate(*contest.profile) <= few_elements;
         });
}

std::optional<size_t> earlier_winner(const Contest& contest, const Records& saved) {
  if (contest.candidates.size() == 1 || is_trivial(contest)) return 0;
  const auto record = saved.find(contest.key);
  const auto name = record != saved.end() ? record->second : read_cache(contest.key);
  const auto found = std::ranges::find(contest.candidates, name.value_or(""), &Candidate::name);
  if (found == contest.candidates.end()) return std::nullopt;
  return found - contest.candidates.begin();
}

void time_candidates(Contest& contest, std::span<const Tactics> tactics, int device, KernelLibrary& library) {
  contest.winner = 0;
  std::optional<Workbench> bench;
  try {
    bench.emplace(device, contest.steps, *contest.profile);
  } catch (const Error&) {
    return;  // The sizes to tune for do not fit on this GPU, but others may.
  }
  double fastest = HUGE_VAL;
  for (size_t i = 0; i < tactics.size(); ++i) {
    const double time = bench->measure(tactics[i], library).value_or(HUGE_VAL);
    if (time >= fastest) continue;
    fastest = time;
    contest.winner = i;
  }
  write_cache(contest.key, contest.chosen().name);
}

}  // namespace

size_t Contests::enter(std::span<const Problem> steps, const Bindings& profile,
                       const std::function<std::vector<Candidate>()>& list) {
  const auto [place, is_new] = places_.try_emplace(contest_key(steps, profile, hardware_), all.size());
  if (is_new) all.push_back({steps, &profile, place->first, list()});
  return place->second;
}

std::vector<Tactics> build_tactics(std::span<const Candidate> candidates, KernelLibrary& library,
                                   const Progress& progress) {
  std::vector<Tactics> tactics(candidates.size());
  run_in_parallel(tactics.size(), [&](size_t i) { tactics[i] = candidates[i].write(); }, "writing kernels", progress);
  library.compile(tactics, progress);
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
  const std::vector<Tactics> tactics = build_tactics(candidates, library, progress);
  std::span<const Tactics> rest = tactics;
  for (size_t i = 0; i < open.size(); ++i) {
    report(progress, "timing tactics", i, open.size());
    time_candidates(*open[i], rest.first(open[i]->candidates.size()), device, library);
    rest = rest.subspan(open[i]->candidates.size());
  }
}

}  // namespace ingot::cuda
