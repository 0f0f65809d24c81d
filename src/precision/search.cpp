#include "precision/search.hpp"

#include <algorithm>

namespace ingot::precision {
namespace {

constexpr size_t first_groups = 16;
constexpr size_t most_splits = 20;

/// Neighbouring layers, which are measured together.
struct Group {
  size_t first;
  size_t end;
  double error;
  double urgency;
};

}  // namespace

std::vector<bool> choose_layers_to_widen(std::span<const Layer> layers, double max_error, const Trial& trial) {
  const double all_work = total_multiply_adds(layers);
  const auto measure = [&](size_t first, size_t end) {
    std::vector<bool> wide(layers.size(), true);
    double cost = 0;
    for (size_t i = first; i < end; ++i) {
      wide[i] = false;
      // Even a layer with no work to speak of moves more bytes once it is wide.
      cost += layers[i].multiply_adds / all_work + 0.1 / static_cast<double>(layers.size());
    }
    const double error = trial(wide, true);
    return Group{first, end, error, error * error / cost};
  };
  std::vector<Group> groups;
  const size_t count = std::min(layers.size(), first_groups);
  for (size_t i = 0; i < count; ++i)
    groups.push_back(measure(i * layers.size() / count, (i + 1) * layers.size() / count));
  const auto worth_splitting = [](const Group& group) { return group.end - group.first > 1 ? group.error : -1; };
  for (size_t splits = 0; splits < most_splits && groups.size() < layers.size(); ++splits) {
    Group& worst = *std::ranges::max_element(groups, {}, worth_splitting);
    const size_t middle = (worst.first + worst.end) / 2;
    const Group second = measure(middle, worst.end);
    worst = measure(worst.first, middle);
    groups.push_back(second);
  }
  std::ranges::stable_sort(groups, std::greater(), &Group::urgency);

  const auto most_urgent = [&](size_t taken) {
    std::vector<bool> wide(layers.size());
    for (const Group& group : std::span(groups).first(taken))
      std::fill(wide.begin() + group.first, wide.begin() + group.end, true);
    return wide;
  };
  size_t too_few = 0;
  size_t enough = groups.size();
  while (enough > too_few + 1) {
    const size_t middle = (too_few + enough) / 2;
    (trial(most_urgent(middle), false) <= max_error ? enough : too_few) = middle;
  }
  return most_urgent(enough);
}

}  // namespace ingot::precision
