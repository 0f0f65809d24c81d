#include "backend/cuda/program.hpp"

#include <algorithm>
#include <cmath>

#include "backend/cuda/launch.hpp"

namespace ingot::cuda {

double log_size_of(const Schedule& schedule, const Step& step, const Bindings& bindings) {
  int64_t elements = 1 + schedule.buffers[step.output].elements.evaluate(bindings);
  for (const BufferId input : step.inputs) {
    if (schedule.buffers[input].kind != Buffer::Kind::constant)
      elements += schedule.buffers[input].elements.evaluate(bindings);
  }
  return std::log(static_cast<double>(elements));
}

Layout GpuProgram::layout(const Bindings& bindings) const {
  for (const Buffer& buffer : schedule.buffers) tensor_bytes(buffer.dtype, buffer.elements, bindings);
  Layout layout;
  std::vector<Lifetime> lifetimes = buffer_lifetimes(schedule, bindings);
  for (size_t i = 0; i < variants.size(); ++i) {
    const double size = log_size_of(schedule, schedule.steps[i], bindings);
    const auto nearest =
        std::ranges::min_element(variants[i], {}, [&](const Variant& v) { return std::abs(v.log_size - size); });
    layout.variants.push_back(&*nearest);
    layout.first_extras.push_back(lifetimes.size());
    for (const auto& [type, packing] : nearest->tactic->extras) {
      lifetimes.push_back({packing ? 0 : tensor_bytes(type.dtype, element_count(type.shape), bindings), i, i});
    }
  }
  layout.memory = plan_memory(lifetimes);
  return layout;
}

std::vector<StepReport> GpuProgram::steps() const {
  std::vector<StepReport> reports;
  for (size_t i = 0; i < variants.size(); ++i) {
    const Step& step = schedule.steps[i];
    std::vector<std::string_view> names;
    for (const Variant& variant : variants[i]) names.emplace_back(variant.name);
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
