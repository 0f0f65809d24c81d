#include "backend/cuda/program.hpp"

#include <algorithm>
#include <cmath>

#include "backend/cuda/layout.hpp"

namespace ingot::cuda {

double log_size_of(const Schedule& schedule, const Step& step, const Bindings& bindings) {
  int64_t elements = 1 + schedule.buffers[step.output].elements.evaluate(bindings);
  for (const BufferId input : step.inputs) {
    if (schedule.buffers[input].kind != Buffer::Kind::constant)
      elements += schedule.buffers[input].elements.evaluate(bindings);
  }
  return std::log(static_cast<double>(elements));
}

const std::vector<Variant>& GpuProgram::variants_for(const Bindings& bindings) const {
  std::vector<double> distances(variants.size());
  for (size_t step = 0; step < schedule.steps.size() && variants.size() > 1; ++step) {
    const double size = log_size_of(schedule, schedule.steps[step], bindings);
    for (size_t profile = 0; profile < variants.size(); ++profile)
      distances[profile] += std::abs(variants[profile][step].log_size - size);
  }
  return variants[std::ranges::min_element(distances) - distances.begin()];
}

size_t GpuProgram::arena_bytes(const Bindings& bindings) const { return Layout(*this, bindings).memory.bytes; }

PlanReport GpuProgram::plan_report(const Bindings& bindings) const {
  const Layout layout(*this, bindings);
  PlanReport found{{}, layout.lifetimes, layout.memory};
  std::vector<size_t> first_step(layout.steps.size() + 1);
  std::vector<size_t> last_step(layout.steps.size() + 1);
  for (size_t i = layout.steps.size(); i-- > 0;) first_step[layout.steps[i].time] = i;
  for (size_t i = 0; i < layout.steps.size(); ++i) {
    last_step[layout.steps[i].time] = i;
    found.tactics.push_back(layout.steps[i].variant->name);
  }
  for (Lifetime& life : found.lifetimes) life = {life.bytes, first_step[life.first], last_step[life.last]};
  return found;
}

std::vector<StepReport> GpuProgram::steps() const {
  std::vector<StepReport> reports;
  for (size_t i = 0; i < schedule.steps.size(); ++i) {
    const Step& step = schedule.steps[i];
    std::vector<std::string_view> names;
    for (const std::vector<Variant>& profile : variants) names.emplace_back(profile[i].name);
    names.erase(std::unique(names.begin(), names.end()), names.end());
    reports.push_back({.source = step.source,
                       .ops = op_names(step),
                       .tactic = format("{}", fmt::join(names, "; ")),
                       .result = {schedule.buffers[step.output].dtype, step.body->outputs.front().shape()},
                       .on_gpu = true});
  }
  return reports;
}

}  // namespace ingot::cuda
