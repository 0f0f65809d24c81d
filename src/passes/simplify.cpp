#include "passes/simplify.hpp"

#include "passes/rules.hpp"
#include "passes/trim_regions.hpp"
#include "passes/unobserved_state.hpp"

namespace ingot {

Graph simplify(const Graph& graph, const Progress& progress) {
  // Every sweep leaves a correct graph, so the limit can only cost speed.
  constexpr size_t max_sweeps = 16;
  std::vector<Rule> rules;
  for (const auto family : {algebra_rules(), layout_rules(), weight_rules()}) {
    rules.insert(rules.end(), family.begin(), family.end());
  }
  Graph result = widen_halves(graph);
  bool changed = true;
  for (size_t sweep = 0; changed && sweep < max_sweeps; ++sweep) {
    report(progress, "simplifying", sweep, max_sweeps);
    changed = false;
    result = trim_regions(rewrite(result, rules, changed), changed);
  }
  return drop_unobserved_state(std::move(result));
}

}  // namespace ingot
