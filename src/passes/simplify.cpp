#include "passes/simplify.hpp"

#include <array>

#include "passes/recognize/rules.hpp"
#include "passes/rules.hpp"
#include "passes/trim_regions.hpp"
#include "passes/unobserved_state.hpp"

namespace ingot {
namespace {

std::vector<Rule> joined(std::initializer_list<std::span<const Rule>> families) {
  std::vector<Rule> rules;
  for (const auto family : families) rules.insert(rules.end(), family.begin(), family.end());
  return rules;
}

}  // namespace

Graph simplify(const Graph& graph, const Progress& progress) {
  // Every sweep leaves a correct graph, so the limit can only cost speed.
  constexpr size_t max_sweeps = 16;
  constexpr auto formulas = std::to_array<Rule>({recognize_norm, recognize_gelu});
  constexpr auto layers = std::to_array<Rule>({recognize_attention, tidy_attention, recognize_rotation});
  const std::vector<Rule> rules = joined({algebra_rules(), layout_rules(), view_rules(), weight_rules(), layers});
  bool changed = true;
  // Formulas go first, before the layout rules can move some of their parts and not others.
  Graph result = rewrite(widen_halves(graph), joined({formulas, algebra_rules(), merging_rules()}), changed);
  for (size_t sweep = 0; changed && sweep < max_sweeps; ++sweep) {
    report(progress, "simplifying", sweep, max_sweeps);
    changed = false;
    result = trim_regions(rewrite(result, rules, changed), changed);
  }
  return drop_unobserved_state(merge_projections(result));
}

}  // namespace ingot
