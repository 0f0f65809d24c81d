// An engine's anatomy at one set of sizes.
#include <algorithm>

#include "inspect/anatomy.hpp"
#include "runtime/other_ranks.hpp"
#include "runtime/profiles.hpp"

namespace ingot::inspection {
namespace {

/// A branch that these inputs cannot take may have sizes that make no sense for them.
bool can_plan(const Part& part, const Bindings& sizes) {
  if (!std::ranges::all_of(part.typical, [&](const auto& symbol) { return sizes.contains(symbol.first); }))
    return false;
  const auto is_size = [&](const Dim& size) { return size.evaluate(sizes) >= 0; };
  return std::ranges::all_of(part.program->kernel_schedule().steps, [&](const Step& step) {
    return std::ranges::all_of(step.body->nodes(),
                               [&](const auto& node) { return std::ranges::all_of(node->result().shape(), is_size); });
  });
}

void add_plan(const Part& part, const Bindings& sizes, Inspection& found) {
  const Schedule& schedule = part.program->kernel_schedule();
  const PlanReport plan = part.program->plan_report(sizes);
  std::vector<size_t> makers(schedule.buffers.size());
  for (size_t i = 0; i < schedule.steps.size(); ++i) {
    StepDetail& step = found.steps[part.first_step + i];
    const Buffer& result = schedule.buffers[schedule.steps[i].output];
    makers[schedule.steps[i].output] = i;
    step.tactic = plan.tactics[i];
    step.work = KernelStep{part.program, i}.count(sizes).work();
    step.result_bytes = result.elements.evaluate(sizes) * size_of(result.dtype);
  }

  Arena arena{plan.memory.bytes};
  for (size_t id = 0; id < plan.lifetimes.size(); ++id) {
    const auto [bytes, first, last] = plan.lifetimes[id];
    if (bytes == 0) continue;
    const bool is_scratch = id >= makers.size();
    const size_t owner = part.first_step + (is_scratch ? first : makers[id]);
    arena.blocks.push_back(
        {plan.memory.offsets[id], bytes, part.first_step + first, part.first_step + last, owner, is_scratch});
    if (is_scratch) found.steps[owner].scratch_bytes += bytes;
  }
  if (!arena.blocks.empty()) found.arenas.push_back(std::move(arena));
}

}  // namespace

Inspection at_sizes(const Engine& engine, const Anatomy& anatomy, Shapes shapes, const Bindings& sizes,
                    const SeenSizes& seen) {
  Inspection found{engine, std::move(shapes), anatomy.steps};
  for (const Part& part : anatomy.parts) {
    if (can_plan(part, sizes)) {
      add_plan(part, sizes, found);
    } else if (seen.contains(part.program)) {
      add_plan(part, seen.at(part.program), found);
    }
  }
  return found;
}

}  // namespace ingot::inspection

ingot::Inspection ingot::inspect(const Engine& engine, const Shapes& shapes) {
  const CompiledModel& compiled = compiled_for(engine, shapes);
  const Recipe& recipe = compiled.recipe;
  const inspection::Anatomy anatomy(compiled);
  if (shapes.empty() && recipe.profiles.empty()) return inspection::at_sizes(engine, anatomy, {}, {});
  const Bindings sizes = profile_for(recipe.model, shapes, recipe.profiles.empty() ? Bindings() : recipe.profiles[0]);
  return inspection::at_sizes(engine, anatomy, input_shapes_at(recipe.model, sizes), sizes);
}
