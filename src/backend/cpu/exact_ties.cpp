#include "backend/cpu/exact_ties.hpp"

#include <algorithm>

#include "ops/builder.hpp"
#include "ops/elementwise.hpp"
#include "ops/ordering_ops.hpp"
#include "ops/reduction.hpp"
#include "ops/suppression.hpp"
#include "ops/window.hpp"
#include "passes/fuse.hpp"

namespace ingot::cpu {
namespace {

bool compares_elements(const std::unique_ptr<const Node>& node) {
  if (node->op.is<TopK>() || node->op.is<Suppress>()) return true;
  const auto* map = node->op.as<Map>();
  return map && info_of(map->fn).is_predicate && is_float(node->inputs[0].dtype()) &&
         std::ranges::none_of(node->inputs, [](Value x) { return constant_of(x) != nullptr; });
}

/// A sum over the places leaves no ties among them.
bool sums_places(const Step& step) {
  const Node* anchor = anchor_of(*step.body);
  const auto* reduce = anchor ? anchor->op.as<Reduce>() : nullptr;
  return reduce && reduce->fn == Fn::add && reduce->axes.size() > 1;
}

/// How many of the input's pixels an element depends on along a line, and how many lie between neighbours.
struct View {
  double span = 1;
  double step = 1;
};

std::vector<View> views_of(const Schedule& schedule) {
  std::vector<View> views(schedule.buffers.size());
  for (const Step& step : schedule.steps) {
    View& view = views[step.output];
    for (const BufferId input : step.inputs) view = std::ranges::max(view, views[input], {}, &View::span);
    const Node* anchor = anchor_of(*step.body);
    const auto* conv = anchor ? anchor->op.as<Conv>() : nullptr;
    if (!conv || conv->window.rank() == 0) continue;
    view.step /= static_cast<double>(conv->spacing.front());
    view.span += static_cast<double>(conv->window.span(0) - 1) * view.step;
    view.step *= static_cast<double>(conv->window.strides.front());
  }
  return views;
}

}  // namespace

std::vector<bool> needs_exact_ties(const Schedule& schedule) {
  constexpr double wide_view = 200;  // Pools are not counted, and usually double it.
  const std::vector<View> views = views_of(schedule);
  std::vector<bool> needs(schedule.buffers.size());
  for (auto step = schedule.steps.rbegin(); step != schedule.steps.rend(); ++step) {
    if (views[step->output].span < wide_view && std::ranges::any_of(step->body->nodes(), compares_elements))
      needs[step->output] = true;
    if (!needs[step->output] || sums_places(*step)) continue;
    for (const BufferId input : step->inputs) needs[input] = true;
  }
  return needs;
}

}  // namespace ingot::cpu
