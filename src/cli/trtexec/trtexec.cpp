#include "trtexec.hpp"

#include <algorithm>
#include <chrono>

#include "../commands.hpp"
#include "../interrupt.hpp"
#include "base/file.hpp"
#include "building.hpp"
#include "ingot/ingot.hpp"
#include "log.hpp"
#include "reports.hpp"
#include "syntax.hpp"

namespace ingot::cli::trtexec {
namespace {

using Clock = std::chrono::steady_clock;

double seconds_since(Clock::time_point start) { return std::chrono::duration<double>(Clock::now() - start).count(); }

/// Scripts write --device=0 whatever the machine, so that falls back to the CPU too.
Device device_from(const Flags& flags) {
  const std::string name = flags.text("device").value_or("0");
  if (name == "0" || name == "auto") return Device::current();
  return located("option --device", [&] { return Device::named(name.starts_with('c') ? name : "cuda:" + name); });
}

TraceOptions trace_options(const Flags& flags) {
  TraceOptions options;
  options.warm_up_ms = flags.number("warmUp", options.warm_up_ms);
  if (const double seconds = flags.number("duration", -1, -1); seconds >= 0) options.duration_ms = seconds * 1e3;
  options.calls = static_cast<size_t>(flags.number("iterations", static_cast<double>(options.calls)));
  options.idle_ms = flags.number("idleTime", 0);
  options.contexts = static_cast<int>(std::min(flags.number("infStreams", flags.number("streams", 1, 1), 1), 1e6));
  options.transfers = !flags.has("noDataTransfers");
  return options;
}

Engine loaded(const std::function<Engine()>& read) {
  const auto start = Clock::now();
  Engine engine = read();
  inform("Engine deserialized in {:g} sec.", seconds_since(start));
  return engine;
}

void announce_size(size_t bytes) {
  inform("Created engine with size: {:g} MiB", static_cast<double>(bytes) / (1U << 20U));
}

/// What is measured is the engine as another process would load it.
Engine open_engine(const Flags& flags) {
  const LoadOptions options{.device = device_from(flags), .log = [](const std::string& line) { warn("{}", line); }};
  const auto start = Clock::now();
  const auto source = flags.text("loadEngine");
  std::optional<Engine> engine =
      source ? loaded([&] { return load(*source, options); }) : build_engine(flags, options.device);
  if (!source) inform("Engine built in {:g} sec.", seconds_since(start));
  const auto saved = flags.text("saveEngine");
  if (saved) without_interruption([&] { engine->save(*saved); });
  if (source) return *engine;
  const bool is_on_disk = saved && is_engine_file(*saved);
  const std::string bytes = is_on_disk ? "" : engine->serialize();
  engine.reset();
  announce_size(is_on_disk ? std::filesystem::file_size(*saved) : bytes.size());
  return loaded([&] { return is_on_disk ? load(*saved, options) : deserialize(bytes, options); });
}

Shapes shapes_to_run(const Flags& flags, const Engine& engine) {
  if (const auto shapes = flags.text("shapes")) return shapes_of({"shapes", *shapes}, engine.inputs());
  std::vector<Shapes> profiles = engine.ranges().empty() ? engine.profiles() : std::vector<Shapes>();
  for (const ShapeRange& range : engine.ranges()) profiles.push_back(range.opt);
  const auto number = static_cast<size_t>(flags.number("useProfile", 0));
  if (number == 0) return {};
  if (number < profiles.size()) return profiles[number];
  refuse_flag("useProfile", format("the engine has {} profiles", profiles.size()), "count them from 0");
}

Arrays inputs_for(const Flags& flags, const Engine& engine) {
  Arrays inputs = sample_inputs(engine, shapes_to_run(flags, engine));
  if (!flags.has("loadInputs")) return inputs;
  for (const auto& [name, path] : values_by_input({"loadInputs", *flags.text("loadInputs")}, engine.inputs())) {
    const Array& array = inputs.at(name);
    if (!is_numeric(array.dtype()) && !is_coded(array.dtype()))
      refuse_flag("loadInputs", format("'{}' does not hold plain numbers", name), "use `ingot run --inputs`");
    const MappedFile file = map_file(path);
    if (file.bytes.size() != array.bytes()) {
      refuse_flag("loadInputs",
                  format("'{}' has {} bytes, and '{}' takes {}, as {}{}", path, file.bytes.size(), name, array.bytes(),
                         name_of(array.dtype()), array.shape()),
                  "write it with ndarray.tofile in that type, and give its shape with --shapes");
    }
    std::ranges::copy(file.bytes, array.data<char>());
  }
  return inputs;
}

void run_flags(const Flags& flags) {
  if (!flags.has("onnx") && !flags.has("loadEngine"))
    throw Error({.cause = "there is no model", .fix = "pass --onnx=FILE or --loadEngine=FILE"});
  const TraceOptions timing = trace_options(flags);
  const SummaryOptions summary = summary_options(flags);
  const std::string source = flags.text("loadEngine").value_or(flags.text("onnx").value_or(""));
  for (const char* name : {"saveEngine", "exportOutput", "exportTimes", "exportProfile", "exportLayerInfo"}) {
    if (const auto path = flags.text(name)) require_writable(*path, source);
  }
  inform("Ingot {} is standing in for TensorRT", version());
  if (!flags.ignored().empty()) inform("These options have no effect here: {}", fmt::join(flags.ignored(), " "));

  const Engine engine = open_engine(flags);
  inform("{}", engine.summary());

  report_layers(flags, engine);
  if (flags.has("skipInference") || flags.has("buildOnly")) return;

  const Arrays inputs = inputs_for(flags, engine);
  for (const auto& [name, array] : inputs)
    inform("Input binding for {} with dimensions {} is created.", name, fmt::join(array.shape(), "x"));
  inform("Starting inference");
  while (flags.number("duration", 0, -1) < 0) trace_calls(engine, inputs, timing);
  const Trace trace = trace_calls(engine, inputs, timing);
  report_times(flags, summary, trace);
  report_profile(flags, engine, inputs, trace);
  report_results(flags, engine, inputs);
}

}  // namespace

int run(const std::vector<std::string>& arguments) {
  const auto announce = [&](std::string_view state) {
    fmt::print("&&&& {} TensorRT.trtexec [TensorRT v101600] [b0] # ingot trtexec {}\n", state,
               fmt::join(arguments, " "));
    std::fflush(stdout);
  };
  announce("RUNNING");
  try {
    const Flags flags(arguments);
    if (flags.has("help") || arguments.empty()) {
      fmt::print("{}", usage());
      return 0;
    }
    run_flags(flags);
    announce("PASSED");
    return 0;
  } catch (const std::bad_alloc&) {
    log(Level::error, "there is not enough memory");
  } catch (const std::exception& error) {
    log(Level::error, error.what());
  }
  announce("FAILED");
  return 1;
}

}  // namespace ingot::cli::trtexec
