#include <algorithm>
#include <cmath>

#include "base/error.hpp"
#include "base/plain_text.hpp"
#include "inspect/json.hpp"
#include "inspect/wording.hpp"

namespace ingot {
namespace inspection {
namespace {

/// In microseconds. Both ends are rounded to whole nanoseconds first, so that what is nested stays so.
Json slice(const std::string& name, std::string_view category, size_t process, double start_ms, double end_ms) {
  const double start = std::round(start_ms * 1e6);
  return {{"name", name},
          {"cat", category},
          {"ph", "X"},
          {"pid", process},
          {"tid", process},
          {"ts", start / 1e3},
          {"dur", (std::round(end_ms * 1e6) - start) / 1e3}};
}

Json label(std::string_view kind, size_t process, const std::string& name) {
  return {{"name", kind}, {"ph", "M"}, {"pid", process}, {"tid", process}, {"args", {{"name", name}}}};
}

void add_events(const Profile& found, size_t process, std::vector<std::string>& events) {
  const std::vector<StepDetail>& steps = found.inspection.steps;
  events.push_back(dumped(label("process_name", process, plain_text(conditions_text(found.inspection)))));
  events.push_back(dumped(label("thread_name", process, "steps")));
  for (const TracedCall& call : found.trace) {
    const std::string name = call.is_whole ? "call" : "call, whose later steps are left out";
    events.push_back(dumped(slice(name, "call", process, call.start_ms, call.end_ms)));
    std::vector<StepSpan> spans = call.spans;
    std::ranges::sort(spans, {}, [](const StepSpan& span) { return std::pair(span.start_ms, span.step); });
    for (const auto& [number, start_ms, end_ms] : spans) {
      const StepDetail& step = steps[number];
      Json event = slice(plain_text(title_of(step)), step.tactic, process, start_ms, end_ms);
      event["args"] = {{"step", number},
                       {"ops", ops_text(step)},
                       {"layers", plain_text(layers_text(step))},
                       {"precision", step.precision},
                       {"result", step.result}};
      events.push_back(dumped(event));
    }
  }
}

}  // namespace
}  // namespace inspection

std::string trace_events(std::span<const Profile> profiles) {
  std::vector<std::string> events;
  for (size_t i = 0; i < profiles.size(); ++i) inspection::add_events(profiles[i], i + 1, events);
  return format("{{\"displayTimeUnit\": \"ns\", \"traceEvents\": [\n{}\n]}}\n", fmt::join(events, ",\n"));
}

}  // namespace ingot
