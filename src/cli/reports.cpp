#include "reports.hpp"

#include <nlohmann/json.hpp>

#include "base/error.hpp"
#include "base/plain_text.hpp"

namespace ingot::cli {
namespace {

using Json = nlohmann::ordered_json;

Json latency_json(const Latency& latency) {
  return {{"median_ms", latency.median_ms}, {"p99_ms", latency.p99_ms}, {"calls", latency.calls}};
}

std::string latency_text(std::string_view label, const Latency& latency) {
  return format("{:<34} median {:.4f} ms, p99 {:.4f} ms, {} calls", label, latency.median_ms, latency.p99_ms,
                latency.calls);
}

}  // namespace

std::string benchmark_text(const Engine& engine, const Arrays& inputs, const Benchmark& result, const Profile* steps) {
  std::string heading = format("{}, {}", engine.device().name(), name_of(engine.precision()));
  for (const auto& [name, array] : inputs) heading += format(", {}={}", name, fmt::join(array.shape(), "x"));
  return format("{}\n{}\n{}{}", plain_text(heading),
                latency_text("back to back, data on the device:", result.back_to_back),
                latency_text("single calls from host memory:", result.from_host), steps ? "\n" + steps->text() : "");
}

std::string benchmark_json(const Engine& engine, const Arrays& inputs, const Benchmark& result, const Profile* steps) {
  Json report = {
      {"device", engine.device().name()}, {"precision", name_of(engine.precision())}, {"shapes", Json::object()}};
  for (const auto& [name, array] : inputs) report["shapes"][name] = array.shape();
  report.update(latency_json(result.back_to_back));
  report["from_host"] = latency_json(result.from_host);
  if (steps) report["profile"] = Json::parse(steps->json());
  return report.dump(-1, ' ', true, Json::error_handler_t::replace);
}

}  // namespace ingot::cli
