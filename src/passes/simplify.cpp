#include "passes/simplify.hpp"

#include <algorithm>
#include <array>

#include "ops/attention.hpp"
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

bool has_regions(const Graph& graph) {
  return std::ranges::any_of(graph.nodes(), [](const auto& node) {
    return node->op.nature() != Nature::kernel && !regions_of(node->op).empty();
  });
}

bool has_attention(const Graph& graph) {
  return std::ranges::any_of(graph.nodes(), [](const auto& node) { return node->op.template is<Attention>(); });
}

}  // namespace

Graph simplify(const Graph& graph, const Progress& progress) {
  // Every sweep leaves a correct graph, so the limit can only cost speed.
  constexpr size_t max_sweeps = 16;
  constexpr size_t formula_sweeps = 3;
  constexpr std::array<Rule, 1> gelus = {recognize_gelu};
  constexpr std::array<Rule, 2> norms = {recognize_norm, recognize_softmax};
  constexpr auto layers = std::to_array<Rule>({recognize_attention, tidy_attention, recognize_rotation});
  Graph result = widen_halves(graph);
  const auto settle = [&](const std::vector<Rule>& rules, size_t sweeps) {
    bool changed = true;
    for (size_t sweep = 0; changed && sweep < sweeps; ++sweep) {
      if (sweeps == max_sweeps) report(progress, "simplifying", sweep, max_sweeps);
      changed = false;
      result = rewrite(result, rules, changed);
      if (has_regions(result)) result = trim_regions(result, changed);
    }
  };
  // Formulas go first, before the layout rules can move some of their parts and not others.
  settle(joined({gelus, norms, algebra_rules(), merging_rules()}), 1);
  settle(joined({norms, algebra_rules(), merging_rules()}), formula_sweeps);
  settle(joined({norms, algebra_rules(), layout_rules(), view_rules(), weight_rules(), layers}), max_sweeps);
  if (has_regions(result) || has_attention(result)) result = merge_projections(result);
  return drop_unobserved_state(std::move(result));
}

}  // namespace ingot
