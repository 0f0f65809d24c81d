#include "reports.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <nlohmann/json.hpp>
#include <numeric>

#include "../commands.hpp"
#include "../sequences.hpp"
#include "ingot/profile.hpp"
#include "log.hpp"
#include "syntax.hpp"

namespace ingot::cli::trtexec {
namespace {

using Json = nlohmann::ordered_json;
using Measure = double (*)(const CallTimes&);

double enqueue_ms(const CallTimes& call) { return call.enqueue.length(); }
double upload_ms(const CallTimes& call) { return call.upload.length(); }
double compute_ms(const CallTimes& call) { return call.compute.length(); }
double download_ms(const CallTimes& call) { return call.download.length(); }
double latency_ms(const CallTimes& call) { return upload_ms(call) + compute_ms(call) + download_ms(call); }

class Series {
 public:
  Series(std::span<const CallTimes> calls, Measure measure) {
    std::ranges::transform(calls, std::back_inserter(sorted_), measure);
    std::ranges::sort(sorted_);
  }

  double total() const { return std::reduce(sorted_.begin(), sorted_.end()); }
  double mean() const { return total() / static_cast<double>(sorted_.size()); }
  double median() const { return std::midpoint(sorted_[(sorted_.size() - 1) / 2], sorted_[sorted_.size() / 2]); }
  double percentile(double percent) const {
    const auto rank = static_cast<size_t>(std::ceil(static_cast<double>(sorted_.size()) * percent / 100));
    return sorted_[std::max<size_t>(rank, 1) - 1];
  }

  std::string text(const std::vector<double>& percents) const {
    std::string line = format("min = {:g} ms, max = {:g} ms, mean = {:g} ms, median = {:g} ms", sorted_.front(),
                              sorted_.back(), mean(), median());
    for (const double percent : percents) line += format(", percentile({:g}%) = {:g} ms", percent, percentile(percent));
    return line;
  }

 private:
  std::vector<double> sorted_;
};

/// One item on each line. A model's names need not be UTF-8.
std::string lines_of(const Json& items) {
  std::vector<std::string> lines;
  for (const Json& item : items) lines.push_back(item.dump(-1, ' ', false, Json::error_handler_t::replace));
  return format("[\n{}\n]", fmt::join(lines, ",\n"));
}

template <class T>
Json elements_as(const Array& array, DType dtype) {
  const Array converted = array.as(dtype);
  return std::vector<T>(converted.data<T>(), converted.data<T>() + converted.size());
}

Json values_of(const Array& array) {
  if (array.dtype() == DType::string) return std::vector(array.strings().begin(), array.strings().end());
  if (array.dtype() == DType::boolean) return elements_as<std::uint8_t>(array, array.dtype());
  if (array.dtype() == DType::u64) return elements_as<std::uint64_t>(array, DType::u64);
  return is_integer(array.dtype()) ? elements_as<std::int64_t>(array, DType::i64)
                                   : elements_as<double>(array, DType::f64);
}

std::string values_text(const Array& array) {
  if (array.dtype() == DType::string) return format("{}", fmt::join(array.strings(), " "));
  if (!is_float(array.dtype())) return format("{}", fmt::join(values_of(array).get<std::vector<double>>(), " "));
  const Array numbers = array.as(DType::f64);
  return format("{:g}", fmt::join(std::span(numbers.data<double>(), numbers.size()), " "));
}

void write_raw(const Arrays& arrays, std::string_view role) {
  for (const auto& [name, array] : arrays) {
    if (array.dtype() == DType::string) continue;
    std::string file = format("{}.{}.{}.{}.raw", name, role, fmt::join(array.shape(), "."), type_label(array.dtype()));
    std::ranges::replace_if(file, [](char letter) { return letter == '/' || letter == ':'; }, '_');
    write_output(file, {array.data<char>(), array.bytes()});
  }
}

void print_summary(const SummaryOptions& summary, const Trace& trace) {
  const std::span calls(trace.calls);
  const double start = std::min(calls.front().enqueue.start, calls.front().upload.start);
  const double seconds =
      (std::ranges::max(calls, {}, [](auto& call) { return call.download.end; }).download.end - start) / 1e3;
  inform("Warmup completed {} queries over {:g} ms", trace.warm_up_calls, start);
  inform("Timing trace has {} queries over {:g} s", calls.size(), seconds);
  inform("\n=== Trace details ===\nTrace averages of {} runs:", summary.calls_per_average);
  for (size_t i = 0; i + summary.calls_per_average <= calls.size(); i += summary.calls_per_average) {
    const std::span some = calls.subspan(i, summary.calls_per_average);
    inform("Average on {} runs - GPU latency: {:g} ms - Host latency: {:g} ms (enqueue {:g} ms)", some.size(),
           Series(some, compute_ms).mean(), Series(some, latency_ms).mean(), Series(some, enqueue_ms).mean());
  }
  inform("\n=== Performance summary ===\nThroughput: {:g} qps", static_cast<double>(calls.size()) / seconds);
  for (const auto& [label, measure] :
       std::to_array<std::pair<std::string_view, Measure>>({{"Latency", latency_ms},
                                                            {"Enqueue Time", enqueue_ms},
                                                            {"H2D Latency", upload_ms},
                                                            {"GPU Compute Time", compute_ms},
                                                            {"D2H Latency", download_ms}})) {
    inform("{}: {}", label, Series(calls, measure).text(summary.percentiles));
  }
  inform("Total Host Walltime: {:g} s\nTotal GPU Compute Time: {:g} s", seconds,
         Series(calls, compute_ms).total() / 1e3);
}

Json times_json(const Trace& trace) {
  Json calls = Json::array();
  for (const CallTimes& call : trace.calls) {
    calls.push_back({{"startEnqMs", call.enqueue.start},
                     {"endEnqMs", call.enqueue.end},
                     {"startH2dMs", call.upload.start},
                     {"endH2dMs", call.upload.end},
                     {"startComputeMs", call.compute.start},
                     {"endComputeMs", call.compute.end},
                     {"startD2hMs", call.download.start},
                     {"endD2hMs", call.download.end},
                     {"h2dMs", upload_ms(call)},
                     {"computeMs", compute_ms(call)},
                     {"d2hMs", download_ms(call)},
                     {"latencyMs", latency_ms(call)}});
  }
  return calls;
}

struct LayerRow {
  std::string name;
  double mean_ms;
  double median_ms;
};

struct LayerTimes {
  size_t calls;
  std::vector<LayerRow> rows;
};

LayerTimes whole_engine(const Trace& trace) {
  warn("Layers cannot be timed on a GPU yet, so the profile has one row for the whole engine");
  const Series compute(trace.calls, compute_ms);
  return {trace.calls.size(), {{"IngotEngine", compute.mean(), compute.median()}}};
}

/// Fused layers are named as TensorRT names them.
LayerTimes each_step(const Engine& engine, const Arrays& inputs, const Trace& trace) {
  const Profile found =
      profile(engine, inputs, {.duration_ms = Series(trace.calls, compute_ms).total(), .measures_limits = false});
  LayerTimes times{found.calls, {}};
  for (const StepDetail& step : found.inspection.steps) {
    std::vector<std::string> names;
    for (const LayerName& layer : step.layers) names.push_back(layer.name);
    const StepTime& time = found.times[times.rows.size()];
    times.rows.push_back(
        {format("{}", fmt::join(names.empty() ? step.ops : names, " + ")), time.mean_ms, time.median_ms});
  }
  return times;
}

}  // namespace

SummaryOptions summary_options(const Flags& flags) {
  SummaryOptions summary{static_cast<size_t>(flags.number("avgRuns", 10, 1)), {}};
  for (const std::string& percent : split(flags.text("percentile").value_or("90,95,99"), ','))
    summary.percentiles.push_back(number_of({"percentile", percent}, 0, 100));
  return summary;
}

void report_layers(const Flags& flags, const Engine& engine) {
  Json layers = Json::array();
  for (const StepInfo& step : engine.steps()) {
    layers.push_back({{"Name", step.source},
                      {"LayerType", format("{}", fmt::join(step.ops, "+"))},
                      {"TacticName", step.tactic},
                      {"Outputs", Json::array({{{"Format/Datatype", step.result}}})}});
  }
  Json bindings = Json::array();
  for (const auto* tensors : {&engine.inputs(), &engine.outputs()}) {
    for (const TensorInfo& tensor : *tensors) bindings.push_back(tensor.name);
  }
  const std::string text = format("{{\"Layers\": {},\n\"Bindings\": {}}}\n", lines_of(layers), lines_of(bindings));
  if (flags.has("dumpLayerInfo") || flags.has("verbose")) inform("Layer Information:\n{}", text);
  if (const auto path = flags.text("exportLayerInfo")) write_output(*path, text);
}

void report_results(const Flags& flags, const Engine& engine, const Arrays& inputs) {
  if (!flags.has("dumpOutput") && !flags.has("exportOutput") && !flags.has("dumpRawBindingsToFile")) return;
  const Arrays results = engine.context().run(inputs);
  if (flags.has("dumpOutput")) inform("Output Tensors:");
  Json outputs = Json::array();
  for (const TensorInfo& output : engine.outputs()) {
    if (!results.contains(output.name)) continue;
    for (const auto& [name, array] : spread_sequences({{output.name, results.at(output.name)}})) {
      const std::string dimensions = format("{}", fmt::join(array.shape(), "x"));
      if (flags.has("dumpOutput")) inform("{}: ({})\n{}", name, dimensions, values_text(array));
      outputs.push_back({{"name", name}, {"dimensions", dimensions}, {"values", values_of(array)}});
    }
  }
  if (const auto path = flags.text("exportOutput")) write_output(*path, lines_of(outputs) + "\n");
  if (flags.has("dumpRawBindingsToFile")) {
    write_raw(spread_sequences(inputs), "input");
    write_raw(spread_sequences(results), "output");
  }
}

void report_times(const Flags& flags, const SummaryOptions& summary, const Trace& trace) {
  print_summary(summary, trace);
  if (const auto path = flags.text("exportTimes")) write_output(*path, lines_of(times_json(trace)) + "\n");
}

void report_profile(const Flags& flags, const Engine& engine, const Arrays& inputs, const Trace& trace) {
  if (!flags.has("dumpProfile") && !flags.has("exportProfile")) return;
  const auto [calls, rows] = engine.device().is_gpu() ? whole_engine(trace) : each_step(engine, inputs, trace);
  const auto count = static_cast<double>(calls);
  LayerRow total{"Total", 0, 0};
  for (const LayerRow& row : rows) total = {total.name, total.mean_ms + row.mean_ms, total.median_ms + row.median_ms};
  const auto percentage = [&](const LayerRow& row) {
    return total.mean_ms > 0 ? 100 * row.mean_ms / total.mean_ms : 0;
  };

  if (flags.has("dumpProfile")) {
    const auto print = [&](const LayerRow& row) {
      inform("{:11.2f} {:12.4f} {:12.4f} {:9.1f}   {}", row.mean_ms * count, row.mean_ms, row.median_ms,
             percentage(row), row.name);
    };
    inform("\n=== Profile ({} iterations ) ===\n   Time(ms)     Avg.(ms)   Median(ms)   Time(%)   Layer", calls);
    std::ranges::for_each(rows, print);
    print(total);
  }
  Json exported = Json::array({{{"count", calls}}});
  for (const LayerRow& row : rows) {
    exported.push_back({{"name", row.name},
                        {"timeMs", row.mean_ms * count},
                        {"averageMs", row.mean_ms},
                        {"medianMs", row.median_ms},
                        {"percentage", percentage(row)}});
  }
  if (const auto path = flags.text("exportProfile")) write_output(*path, lines_of(exported) + "\n");
}

}  // namespace ingot::cli::trtexec
