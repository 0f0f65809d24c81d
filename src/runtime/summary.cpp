#include "runtime/summary.hpp"

#include <algorithm>
#include <cmath>

#include "backend/cuda/device.hpp"
#include "base/plain_text.hpp"
#include "ops/block_weights.hpp"
#include "ops/sources.hpp"
#include "runtime/compiled_model.hpp"

namespace ingot {
namespace {

std::string error_text(const Accuracy& accuracy) {
  if (std::isinf(accuracy.max_error)) return "not measured: the guard is off";
  if (!accuracy.error) return "not measured: it takes calibration samples";
  return format("{:.2g} against fp32 (the limit is {:g}), on {} {}sample{}", *accuracy.error, accuracy.max_error,
                accuracy.samples, accuracy.synthetic ? "synthetic " : "", accuracy.samples == 1 ? "" : "s");
}

/// One for each reason.
std::vector<std::string> wide_layer_lines(const Accuracy& accuracy) {
  constexpr size_t most_shown = 3;
  std::map<std::string, std::vector<std::string>> by_reason;
  for (const WideLayer& layer : accuracy.wide_layers) by_reason[layer.reason].push_back(layer.source);
  std::vector<std::string> lines;
  for (const auto& [reason, sources] : by_reason) {
    const size_t shown = std::min(sources.size(), most_shown);
    const std::string rest = shown < sources.size() ? format(" and {} more", sources.size() - shown) : "";
    lines.push_back(format("{}{}: {}", fmt::join(std::span(sources).first(shown), ", "), rest, reason));
  }
  return lines;
}

}  // namespace

std::string size_text(size_t bytes) {
  const auto count = static_cast<double>(bytes);
  if (count < 1e3) return format("{} B", bytes);
  return count < 1e6 ? format("{:.1f} kB", count / 1e3) : format("{:.1f} MB", count / 1e6);
}

size_t weight_bytes(const Graph& graph) {
  size_t bytes = 0;
  for (const auto& node : graph.nodes()) {
    if (const auto* constant = node->op.as<Constant>()) bytes += constant->tensor.bytes().size();
    if (const auto* blocks = node->op.as<BlockWeights>()) bytes += blocks->bytes();
    for (const Region& region : regions_of(node->op)) bytes += weight_bytes(*region);
  }
  return bytes;
}

std::string shapes_text(const Shapes& shapes) {
  std::vector<std::string> inputs;
  for (const auto& [name, shape] : shapes) inputs.push_back(format("{}={}", name, fmt::join(shape, "x")));
  return format("{}", fmt::join(inputs, " "));
}

std::string Engine::summary() const {
  std::vector<std::string> lines;
  const auto add = [&](std::string_view label, const std::string& text) {
    lines.push_back(format("{:<10} {}", label, plain_text(text)));
  };
  const bool on_gpu = device().is_gpu();
  add("device", on_gpu ? format("{} ({})", device().name(), cuda::device_name(device().index)) : device().name());
  const std::string_view name = name_of(precision());
  if (accuracy()) {
    // Rounded down, so that 100% means all.
    add("precision", format("{} ({:.1f}% of the multiply-adds)", name, std::floor(accuracy()->share * 1000) / 10));
    add("error", error_text(*accuracy()));
    for (const std::string& line : wide_layer_lines(*accuracy())) add("wide", line);
  } else {
    add("precision", std::string(name));
  }
  for (const TensorInfo& input : inputs()) add("input", format("{} {}", input.name, input.type_text()));
  for (const TensorInfo& output : outputs()) add("output", format("{} {}", output.name, output.type_text()));

  if (has_state()) add("state", "each call leaves variables for the next");

  const Model& model = compiled().recipe.model;
  if (!compiled().recipe.other_ranks.empty()) add("ranks", "each other rank is compiled when it first arrives");
  for (const Bindings& profile : compiled().recipe.profiles) {
    const std::string arena = size_text(compiled().program->arena_bytes(profile));
    if (profile.empty()) {
      add("arena", arena);
    } else {
      add("tuned for", format("{} (arena {})", shapes_text(input_shapes_at(model, profile)), arena));
    }
  }
  add("weights", size_text(weight_bytes(model.graph)));
  const std::vector<StepInfo> all = steps();
  const auto on_host = std::ranges::count(all, false, &StepInfo::on_gpu);
  add("steps", on_gpu ? format("{} ({} on the host)", all.size(), on_host) : fmt::to_string(all.size()));
  return format("{}", fmt::join(lines, "\n"));
}

}  // namespace ingot
