#include "backend/cuda/choices.hpp"

#include "backend/cuda/codegen/groups.hpp"

namespace ingot::cuda {
namespace {

/// A group, or a step that is in none, at one profile.
struct Entry {
  std::span<const Problem> steps;
  size_t profile;
  std::vector<size_t> step_contests = {};
  std::optional<size_t> group_contest = {};
};

std::vector<Entry> list_entries(std::span<const Problem> steps, size_t profiles) {
  std::vector<Entry> entries;
  while (!steps.empty()) {
    const size_t size = group_size(steps);
    for (size_t profile = 0; profile < profiles; ++profile) entries.push_back({steps.first(size), profile});
    steps = steps.subspan(size);
  }
  return entries;
}

Choices gather_winners(const std::vector<Entry>& entries, const Contests& singles, const Contests& groups,
                       size_t profiles) {
  Choices choices{.names = {}, .winners = {}, .sequences = std::vector<std::vector<size_t>>(profiles)};
  std::map<const Contest*, size_t> places;
  for (const Entry& entry : entries) {
    const auto add = [&](const Contest& contest) {
      const auto [place, is_new] = places.try_emplace(&contest, choices.winners.size());
      if (is_new) choices.winners.push_back(contest.chosen());
      choices.sequences[entry.profile].push_back(place->second);
    };
    if (entry.group_contest && groups.all[*entry.group_contest].winner > 0) {
      add(groups.all[*entry.group_contest]);
    } else {
      for (const size_t contest : entry.step_contests) add(singles.all[contest]);
    }
  }
  for (const Contests* round : {&singles, &groups}) {
    for (const Contest& contest : round->all) choices.names[contest.key] = contest.chosen().name;
  }
  return choices;
}

}  // namespace

Choices choose_tactics(std::span<const Problem> steps, std::span<const Bindings> profiles, std::string_view hardware,
                       const Judge& judge) {
  std::vector<Entry> entries = list_entries(steps, profiles.size());
  Contests singles(hardware);
  for (Entry& entry : entries) {
    const Bindings& profile = profiles[entry.profile];
    for (const Problem& step : entry.steps)
      entry.step_contests.push_back(singles.enter({&step, 1}, profile, [&] { return candidates_for(step, profile); }));
  }
  judge(singles.all);

  Contests groups(hardware);
  for (Entry& entry : entries) {
    if (entry.steps.size() == 1) continue;
    const Bindings& profile = profiles[entry.profile];
    std::vector<Candidate> apart;
    for (const size_t contest : entry.step_contests) apart.push_back(singles.all[contest].chosen());
    entry.group_contest =
        groups.enter(entry.steps, profile, [&] { return group_candidates(entry.steps, apart, profile); });
  }
  judge(groups.all);
  return gather_winners(entries, singles, groups, profiles.size());
}

}  // namespace ingot::cuda
