#include "inspect/wording.hpp"

#include "inspect/anatomy.hpp"
#include "runtime/summary.hpp"

namespace ingot::inspection {

std::string title_of(const StepDetail& step) {
  return step.source.empty() ? step.ops.front() : layer_name(step.source).name;
}

std::string layers_text(const StepDetail& step) {
  std::vector<std::string> names;
  for (const auto& [name, op] : step.layers) names.push_back(op.empty() ? name : format("{} ({})", name, op));
  return format("{}", fmt::join(names, ", "));
}

std::string ops_text(const StepDetail& step) {
  constexpr size_t most_shown = 8;
  const std::span shown = std::span(step.ops).first(std::min(step.ops.size(), most_shown));
  return format("{}{}", fmt::join(shown, " "),
                step.ops.size() > most_shown ? format(" and {} more", step.ops.size() - most_shown) : "");
}

std::string conditions_text(const Inspection& found) {
  return format("{}, {}{}{}", found.engine.device().name(), name_of(found.engine.precision()),
                found.shapes.empty() ? "" : ", ", shapes_text(found.shapes));
}

}  // namespace ingot::inspection
