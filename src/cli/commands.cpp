#include "commands.hpp"

#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <set>

#include "base/error.hpp"
#include "base/file.hpp"
#include "base/plain_text.hpp"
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

/// A SavedModel that holds engines counts as a model if there are options to build it with.
bool names_engine(const fs::path& path, std::span<const std::string> build_options) {
  if (build_options.empty() && !engines_in(path).empty()) return true;
  if (!is_engine_file(path) && !is_named_as_engine(path)) return false;
  if (build_options.empty()) return true;
  throw Error({.where = format("file '{}'", path.string()),
               .cause = format("it is an engine, and {} applies only to a model", build_options.front()),
               .fix = "leave the option out, or build another engine with it"});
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

/// Without its folder and its extension.
std::string name_of_file(const fs::path& path) {
  const fs::path whole = fs::absolute(path).lexically_normal();
  return (whole.has_filename() ? whole : whole.parent_path()).stem();
}

void require_only_import_options(const Request& request) {
  const std::set<std::string> for_import = {"--signature", "--input-names", "--output-names", "--shape"};
  for (const std::string& option : request.build_options) {
    if (for_import.contains(option)) continue;
    throw Error({.where = format("model '{}'", request.path),
                 .cause = format("{} applies to a build, and a model is inspected without one", option),
                 .fix = "run `ingot build` with it, and inspect the engine"});
  }
}

void write_page(const Request& request, const Engine& engine, const Shapes& shapes) {
  ProgressLine line;
  PageOptions options{.title = name_of_file(request.path), .shapes = shapes, .progress = std::ref(line)};
  if (!request.inputs_file.empty()) options.inputs = read_inputs(engine, request.inputs_file);
  write_output(request.html_file, html_page(engine, options));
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

void write_output(const fs::path& path, std::string_view bytes) {
  without_interruption([&] { write_file(path, {&bytes, 1}); });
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
  const Engine engine = names_engine(request.path, request.build_options) ? load_engine(request) : build_model(request);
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
    fmt::print(stderr, "{} {}{}\n", plain_text(name), name_of(array.dtype()), array.shape());
}

void bench_command(const Request& request) {
  const bool is_profiled = request.profile || !request.trace_file.empty();
  const std::string trace_file =
      request.trace_file.empty() ? name_of_file(request.path) + ".trace.json" : request.trace_file;
  if (is_profiled) require_writable(trace_file, request.path);
  const Engine engine = load_engine(request);
  if (is_profiled) require_profilable(engine);
  std::vector<Profile> profiles;
  const auto measure = [&](const Arrays& inputs) {
    const Benchmark result = benchmark(engine, inputs);
    const Profile* steps = is_profiled ? &profiles.emplace_back(profile(engine, inputs)) : nullptr;
    fmt::print("{}\n", (request.json ? benchmark_json : benchmark_text)(engine, inputs, result, steps));
  };
  if (!request.inputs_file.empty()) {
    measure(read_inputs(engine, request.inputs_file));
  } else if (request.options.shapes.empty()) {
    measure(sample_inputs(engine));
  }
  for (const Shapes& shapes : request.options.shapes) measure(sample_inputs(engine, shapes));
  if (!is_profiled) return;
  std::fflush(stdout);
  write_output(trace_file, trace_events(profiles));
  fmt::print(request.json ? stderr : stdout, "Wrote {}, which Perfetto opens\n", trace_file);
}

void inspect_command(const Request& request) {
  const auto print = [&](const auto& report) { fmt::print("{}\n", request.json ? report.json() : report.text()); };
  const bool writes_page = !request.html_file.empty();
  if (writes_page) require_writable(request.html_file, request.path);
  std::vector<std::string> build_options = request.build_options;
  std::erase(build_options, "--shape");
  const bool is_engine = names_engine(request.path, build_options);
  if (!is_engine && !writes_page) {
    require_only_import_options(request);
    return print(inspect_model(request.path, request.options));
  }
  if (is_engine && request.options.shapes.size() > 1)
    throw Error({.cause = "an engine is shown at one set of shapes", .fix = "give --shape once for each input"});

  const Engine engine = is_engine ? load_engine(request) : build_model(request);
  const Shapes shapes = request.options.shapes.empty() ? Shapes() : request.options.shapes.front();
  if (writes_page) {
    write_page(request, engine, shapes);
    fmt::print(request.json ? stderr : stdout, "Wrote {}\n", request.html_file);
  }
  if (request.json || !writes_page) print(inspect(engine, shapes));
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
