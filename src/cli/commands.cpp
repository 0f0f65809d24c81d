#include "commands.hpp"

#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <set>

#include "base/error.hpp"
#include "ingot/ingot.hpp"
#include "interrupt.hpp"
#include "numpy/npz.hpp"
#include "reports.hpp"
#include "sequences.hpp"

namespace ingot::cli {
namespace {

namespace fs = std::filesystem;

Engine build_model(const Request& request) {
  ProgressLine line;
  BuildOptions options = request.options;
  options.precision = precision_named(request.precision);
  options.calibration.method = range_method_named(request.calibration_method);
  options.progress = std::ref(line);
  return build(request.path, options);
}

Engine load_engine(const Request& request) {
  ProgressLine line;
  return load(request.path,
              {.device = request.options.device, .threads = request.options.threads, .progress = std::ref(line)});
}

/// Loading says best what is wrong with such a file.
bool is_named_as_engine(const fs::path& path) {
  const std::set<fs::path> extensions = {".ingot", ".engine", ".plan", ".trt"};
  std::error_code ignored;
  return extensions.contains(path.extension()) && fs::is_regular_file(path, ignored);
}

Engine open_engine_or_model(const Request& request) {
  if (request.build_option.empty() && !engines_in(request.path).empty()) return load_engine(request);
  if (!is_engine_file(request.path) && !is_named_as_engine(request.path)) return build_model(request);
  if (!request.build_option.empty()) {
    throw Error({.where = format("file '{}'", request.path),
                 .cause = format("it is an engine, and {} applies only to a model", request.build_option),
                 .fix = "leave the option out, or build another engine with it"});
  }
  return load_engine(request);
}

Arrays read_inputs(const Engine& engine, const std::string& file) {
  if (file.empty()) return {};
  return gather_sequences(engine.inputs(), read_npz(file, engine.inputs().empty() ? "" : engine.inputs().front().name));
}

/// Any output may be left out.
Arrays read_expected(const Engine& engine, const std::string& file) {
  if (file.empty()) return {};
  std::vector<TensorInfo> outputs = engine.outputs();
  for (TensorInfo& output : outputs) output.is_optional = true;
  Arrays expected = gather_sequences(outputs, read_npz(file, outputs.empty() ? "" : outputs.front().name));
  if (!expected.empty()) return expected;
  throw Error({.where = format("file '{}'", file), .cause = "it holds no arrays", .fix = "save the outputs by name"});
}

}  // namespace

void require_writable(const fs::path& output, const fs::path& source) {
  const auto refuse = [&](std::string cause, std::string fix) {
    throw Error({.where = format("file '{}'", output.string()), .cause = std::move(cause), .fix = std::move(fix)});
  };
  std::error_code ignored;
  if (fs::is_directory(output, ignored)) refuse("it is a folder", "name a file to write");
  if (fs::equivalent(output, source, ignored))
    refuse("it is the file being read", "choose another name for the output");
  // A device or a pipe is written in place, and a file is replaced by a new one in its folder.
  const fs::path target = fs::is_other(output, ignored) ? output : output.parent_path() / ".";
  if (::access(target.c_str(), W_OK) != 0) {
    refuse(format("it cannot be written: {}", std::generic_category().message(errno)),
           "choose a folder that exists and is writable");
  }
}

void build_command(const Request& request) {
  const auto start = std::chrono::steady_clock::now();
  require_writable(request.output, request.path);
  const Engine engine = build_model(request);
  without_interruption([&] { engine.save(request.output); });
  const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
  fmt::print("Built {} in {:.1f} s\n{}\n", request.output, elapsed.count(), engine.summary());
}

void run_command(const Request& request) {
  require_writable(request.output, request.path);
  const Engine engine = open_engine_or_model(request);
  if (request.inputs_file.empty() && !engine.inputs().empty()) {
    throw Error({.cause = format("the model needs inputs, such as '{}'", engine.inputs().front().name),
                 .fix = "save them with numpy.savez, and pass the file with --inputs"});
  }
  const Arrays inputs = read_inputs(engine, request.inputs_file);
  const Deadline deadline{Deadline::Seconds(request.timeout)};
  const Arrays results = spread_sequences(engine.run(inputs));
  without_interruption([&] { write_npz(request.output, results); });
  // The archive itself may be going to standard output.
  for (const auto& [name, array] : results)
    fmt::print(stderr, "{} {}{}\n", name, name_of(array.dtype()), array.shape());
}

void bench_command(const Request& request) {
  const Engine engine = load_engine(request);
  const auto measure = [&](const Arrays& inputs) {
    const Benchmark result = benchmark(engine, inputs);
    fmt::print("{}\n", request.json ? benchmark_json(engine, inputs, result) : benchmark_text(engine, inputs, result));
  };
  if (!request.inputs_file.empty()) {
    measure(read_inputs(engine, request.inputs_file));
  } else if (request.options.shapes.empty()) {
    measure(sample_inputs(engine));
  }
  for (const Shapes& shapes : request.options.shapes) measure(sample_inputs(engine, shapes));
}

void inspect_command(const Request& request) {
  const Engine engine = open_engine_or_model(request);
  fmt::print("{}\n", request.json ? engine_json(engine) : engine_text(engine));
}

void verify_command(const Request& request) {
  const Engine engine = load_engine(request);
  VerifyOptions options{.expected = read_expected(engine, request.expected_file), .tolerance = request.tolerance};
  if (!request.inputs_file.empty()) options.inputs = read_inputs(engine, request.inputs_file);
  const Verification found = verify(engine, options);
  fmt::print("{}\n", found.text());
  const auto failed = std::ranges::find_if(found.findings, &Finding::failed);
  if (failed == found.findings.end()) return;
  std::fflush(stdout);
  throw Error({.where = format("file '{}'", request.path),
               .cause = format("{}: {}", failed->subject, failed->detail),
               .fix = "check the arrays and --tolerance, or build the engine again on this machine"});
}

}  // namespace ingot::cli
