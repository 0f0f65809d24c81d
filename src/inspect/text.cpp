// The reports as the commands print them. Every line that holds a name goes through `plain_text`.
#include <algorithm>
#include <numeric>
#include <ranges>

#include "base/plain_text.hpp"
#include "ingot/model_report.hpp"
#include "ingot/profile.hpp"
#include "inspect/wording.hpp"
#include "runtime/summary.hpp"

namespace ingot::inspection {
namespace {

class Lines {
 public:
  template <class... Args>
  void add(fmt::format_string<Args...> line, Args&&... args) {
    lines_.push_back(plain_text(format(line, std::forward<Args>(args)...)));
  }

  /// `items` with commas between them, on as many lines as they need. Only the first has the label.
  void add_list(std::string_view label, const std::vector<std::string>& items) {
    constexpr size_t width = 100;
    std::string line;
    for (const std::string& item : items) {
      if (!line.empty() && line.size() + item.size() > width)
        add("{:<12}{},", std::exchange(label, ""), std::exchange(line, ""));
      line += (line.empty() ? "" : ", ") + item;
    }
    add("{:<12}{}", label, line);
  }

  std::string text() const { return format("{}", fmt::join(lines_, "\n")); }

 private:
  std::vector<std::string> lines_;
};

std::string type_text(const DeclaredTensor& tensor) {
  std::string text = tensor.type_text();
  const std::string_view dtype = name_of(tensor.dtype);
  return tensor.has_dtype ? text : text.replace(text.find(dtype), dtype.size(), "?");
}

void add_op_counts(Lines& lines, const std::map<std::string, size_t>& op_counts) {
  std::vector<std::pair<std::string, size_t>> ops(op_counts.begin(), op_counts.end());
  std::ranges::stable_sort(ops, std::greater(), [](const auto& op) { return op.second; });
  std::vector<std::string> counts;
  size_t nodes = 0;
  for (const auto& [op, count] : ops) {
    counts.push_back(format("{} {}", count, op));
    nodes += count;
  }
  lines.add("{:<12}{}", "nodes", nodes);
  if (!counts.empty()) lines.add_list("ops", counts);
}

void add_signature(Lines& lines, const SignatureReport& signature) {
  if (signature.key) lines.add("{:<12}{}", "signature", *signature.key);
  for (const DeclaredTensor& input : signature.inputs) lines.add("{:<12}{} {}", "input", input.name, type_text(input));
  for (const DeclaredTensor& output : signature.outputs)
    lines.add("{:<12}{} {}", "output", output.name, type_text(output));
  add_op_counts(lines, signature.op_counts);
  for (const auto& [op, nodes] : signature.unsupported) {
    lines.add("{:<12}{}, in {} node{}:", "unsupported", op, nodes.size(), nodes.size() == 1 ? "" : "s");
    lines.add_list("", nodes);
  }
  lines.add("{:<12}{}", "supported", signature.refusal ? "no" : "yes");
  if (!signature.refusal) return;
  const auto add_part = [&](std::string_view label, std::string_view text) {
    for (const auto line : std::views::split(text, '\n')) {
      const std::string_view part(line.begin(), line.end());
      lines.add("{:<12}{}", std::exchange(label, ""), part.substr(std::min(part.find_first_not_of(' '), part.size())));
    }
  };
  if (signature.unsupported.empty()) {
    add_part("where", signature.refusal->where);
    add_part("cause", signature.refusal->cause);
  }
  add_part("fix", signature.refusal->fix);
}

std::string memory_text(const StepDetail& step) {
  std::vector<std::string> parts;
  if (step.result_bytes) parts.push_back("result " + size_text(*step.result_bytes));
  if (step.weight_bytes > 0) parts.push_back("weights " + size_text(step.weight_bytes));
  if (step.scratch_bytes > 0) parts.push_back("scratch " + size_text(step.scratch_bytes));
  return parts.empty() ? "" : format("; {}", fmt::join(parts, ", "));
}

void add_limits(Lines& lines, const HardwareLimits& limits) {
  std::vector<std::string> peaks;
  for (const auto& [precision, rate] : limits.operations)
    peaks.push_back(format("{:.0f} in {}", rate / 1e9, precision));
  const auto at = [](const auto& entry) {
    return format("{:.0f} over {}", entry.second / 1e9, size_text(entry.first));
  };
  lines.add("limits of {} thread{}: GOP/s {}; GB/s from {} to {}", limits.threads, limits.threads == 1 ? "" : "s",
            fmt::join(peaks, ", "), at(*limits.bandwidths.begin()), at(*limits.bandwidths.rbegin()));
}

std::string rate_text(double amount, double ms) {
  return amount > 0 && ms > 0 ? format("{:.1f}", amount / ms / 1e6) : "-";
}

std::string nearness_text(const StepTime& time) {
  if (!time.limit_ms || time.median_ms == 0) return format("{:>4}{:8}", "-", "");
  return format("{:3.0f}% {:<7}", 100 * *time.limit_ms / time.median_ms, time.is_memory_bound ? "memory" : "compute");
}

}  // namespace
}  // namespace ingot::inspection

namespace ingot {

std::string ModelReport::text() const {
  inspection::Lines lines;
  lines.add("{:<12}{}", "format", format);
  for (const SignatureReport& signature : signatures) {
    if (signature.key) lines.add("");
    inspection::add_signature(lines, signature);
  }
  return lines.text();
}

std::string Inspection::text() const {
  using namespace inspection;
  Lines lines;
  if (!shapes.empty()) lines.add("{:<10} {}", "shown at", shapes_text(shapes));
  lines.add("");
  std::vector<size_t> depths;
  for (const StepDetail& step : steps) {
    const size_t number = depths.size();
    const std::string indent(2 * depths.emplace_back(step.parent ? depths[*step.parent] + 1 : 0), ' ');
    lines.add("{:>4}  {}{} -> {}{}", number, indent, fmt::join(step.ops, " "), step.result,
              step.parent ? format("  (in {} of step {})", step.region, *step.parent) : "");
    if (!step.layers.empty()) lines.add("      {}for {}", indent, layers_text(step));
    lines.add("      {}{} on {}: {}{}", indent, step.precision, step.on_gpu ? engine.device().name() : "cpu",
              step.tactic, memory_text(step));
  }
  return engine.summary() + '\n' + lines.text();
}

std::string Profile::text() const {
  using namespace inspection;
  double total_ms = outside_ms;
  for (const StepTime& time : times) total_ms += time.median_ms;
  std::vector<size_t> order(times.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(), [&](size_t i) { return times[i].median_ms; });
  std::erase_if(order, [&](size_t i) { return times[i].runs == 0; });

  Lines lines;
  lines.add("profile of {} calls, with a median of {:.4f} ms", calls, median_ms);
  if (limits) add_limits(lines, *limits);
  lines.add("");
  lines.add("{:>5} {:>10} {:>6} {:>6} {:>7} {:>6}  {:<12}  {}", "step", "µs", "share", "runs", "GOP/s", "GB/s",
            "of its limit", "layer: ops; tactic");
  for (const size_t i : order) {
    const StepTime& time = times[i];
    const StepDetail& step = inspection.steps[i];
    lines.add("{:>5} {:10.2f} {:5.1f}% {:6.6g} {:>7} {:>6}  {}  {}: {}; {}", i, 1e3 * time.median_ms,
              100 * time.median_ms / total_ms, time.runs, rate_text(time.work.operations, time.median_ms),
              rate_text(time.work.bytes, time.median_ms), nearness_text(time), title_of(step), ops_text(step),
              step.tactic);
  }
  lines.add("{:>5} {:10.2f} {:5.1f}% {:36} outside all steps", "", 1e3 * outside_ms, 100 * outside_ms / total_ms, "");
  if (order.size() < times.size()) lines.add("steps that did not run: {}", times.size() - order.size());
  return lines.text();
}

}  // namespace ingot
