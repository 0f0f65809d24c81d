#include "reports.hpp"

#include <nlohmann/json.hpp>

#include "base/error.hpp"

namespace ingot::cli {
namespace {

using Json = nlohmann::ordered_json;

/// A model's names need not be UTF-8.
std::string dump(const Json& json, int indent) { return json.dump(indent, ' ', false, Json::error_handler_t::replace); }

std::string_view placement(const StepInfo& step) { return step.on_gpu ? "device" : "host"; }

Json tensors_json(const std::vector<TensorInfo>& tensors) {
  Json list = Json::array();
  for (const TensorInfo& tensor : tensors) {
    Json shape = Json::array();
    for (const Extent& extent : tensor.shape) std::visit([&](const auto& size) { shape.push_back(size); }, extent);
    list.push_back({{"name", tensor.name}, {"dtype", name_of(tensor.dtype)}, {"shape", shape}});
    if (tensor.is_sequence) list.back()["sequence"] = true;
    if (tensor.is_optional) list.back()["optional"] = true;
  }
  return list;
}

Json accuracy_json(const std::optional<Accuracy>& accuracy) {
  if (!accuracy) return nullptr;
  Json layers = Json::array();
  for (const WideLayer& layer : accuracy->wide_layers)
    layers.push_back({{"source", layer.source}, {"reason", layer.reason}});
  return {{"error", accuracy->error ? Json(*accuracy->error) : Json()},
          {"max_error", accuracy->max_error},
          {"samples", accuracy->samples},
          {"synthetic", accuracy->synthetic},
          {"share", accuracy->share},
          {"wide_layers", layers}};
}

Json latency_json(const Latency& latency) {
  return {{"median_ms", latency.median_ms}, {"p99_ms", latency.p99_ms}, {"calls", latency.calls}};
}

std::string latency_text(std::string_view label, const Latency& latency) {
  return format("{:<34} median {:.4f} ms, p99 {:.4f} ms, {} calls", label, latency.median_ms, latency.p99_ms,
                latency.calls);
}

}  // namespace

std::string engine_text(const Engine& engine) {
  std::string text = engine.summary() + "\n";
  std::size_t number = 0;
  for (const StepInfo& step : engine.steps()) {
    text += format("\n{:>4}  {} -> {}\n      {}{}, for {}", number++, fmt::join(step.ops, " "), step.result,
                   step.tactic, engine.device().is_gpu() && !step.on_gpu ? " on the host" : "",
                   step.source.empty() ? "the model" : step.source);
  }
  return text;
}

std::string engine_json(const Engine& engine) {
  Json steps = Json::array();
  for (const StepInfo& step : engine.steps()) {
    steps.push_back({{"ops", step.ops},
                     {"source", step.source},
                     {"tactic", step.tactic},
                     {"placement", placement(step)},
                     {"result", step.result}});
  }
  return dump({{"device", engine.device().name()},
               {"precision", name_of(engine.precision())},
               {"accuracy", accuracy_json(engine.accuracy())},
               {"inputs", tensors_json(engine.inputs())},
               {"outputs", tensors_json(engine.outputs())},
               {"profiles", engine.profiles()},
               {"steps", steps}},
              2);
}

std::string benchmark_text(const Engine& engine, const Arrays& inputs, const Benchmark& result) {
  std::string heading = format("{}, {}", engine.device().name(), name_of(engine.precision()));
  for (const auto& [name, array] : inputs) heading += format(", {}={}", name, fmt::join(array.shape(), "x"));
  return format("{}\n{}\n{}", heading, latency_text("back to back, data on the device:", result.back_to_back),
                latency_text("single calls from host memory:", result.from_host));
}

std::string benchmark_json(const Engine& engine, const Arrays& inputs, const Benchmark& result) {
  Json report = {
      {"device", engine.device().name()}, {"precision", name_of(engine.precision())}, {"shapes", Json::object()}};
  for (const auto& [name, array] : inputs) report["shapes"][name] = array.shape();
  report.update(latency_json(result.back_to_back));
  report["from_host"] = latency_json(result.from_host);
  return dump(report, -1);
}

}  // namespace ingot::cli
