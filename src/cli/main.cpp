// The `ingot` command's options and exit codes. docs/command-line.md describes them.
#include <CLI/CLI.hpp>
#include <charconv>

#include "base/error.hpp"
#include "base/plain_text.hpp"
#include "commands.hpp"
#include "interrupt.hpp"
#include "serve.hpp"
#include "trtexec/trtexec.hpp"

namespace ingot::cli {
namespace {

constexpr int explained_failure = 1;
constexpr int wrong_usage = 2;

/// The nth shape given for an input joins the nth set.
void add_shape(const std::string& text, std::vector<Shapes>& sets) {
  const auto malformed = [&] {
    return CLI::ValidationError("--shape", format("'{}' is not of the form NAME=8x224x224x3", text));
  };
  const std::size_t equals = text.rfind('=');
  if (equals == std::string::npos || equals == 0 || text.ends_with('x')) throw malformed();
  Sizes sizes;
  std::istringstream rest(text.substr(equals + 1));
  for (std::string digits; std::getline(rest, digits, 'x');) {
    const char* end = digits.data() + digits.size();
    std::int64_t size = -1;
    if (std::from_chars(digits.data(), end, size).ptr != end || size < 0) throw malformed();
    sizes.push_back(size);
  }
  const std::string name = text.substr(0, equals);
  const auto vacant = std::ranges::find_if(sets, [&](const Shapes& shapes) { return !shapes.contains(name); });
  (vacant == sets.end() ? sets.emplace_back() : *vacant).emplace(name, sizes);
}

CLI::Option* add_shape_option(CLI::App& command, Request& request, const std::string& help) {
  const auto add_all = [&](const std::vector<std::string>& texts) {
    for (const std::string& text : texts) add_shape(text, request.options.shapes);
  };
  return command.add_option_function<std::vector<std::string>>("--shape", add_all, help)
      ->type_name("NAME=8x224x224x3")
      ->allow_extra_args(false);
}

void add_device_options(CLI::App& command, Request& request) {
  const auto set_device = [&](const std::string& name) {
    try {
      request.options.device = Device::named(name);
    } catch (const Error& error) {
      throw CLI::ValidationError("--device", error.what());
    }
  };
  command.add_option_function<std::string>("--device", set_device, "Where to run; the default is auto")
      ->type_name("auto|cpu|cuda[:N]");
  command.add_option("--threads", request.options.threads, "CPU threads; the default is one for each core")
      ->check(CLI::PositiveNumber.description(""))
      ->type_name("N");
}

void add_build_options(CLI::App& command, Request& request) {
  BuildOptions& options = request.options;
  const auto add_names = [&](const char* flag, std::vector<std::string>& names, const char* help) {
    return command.add_option(flag, names, help)->delimiter(',')->allow_extra_args(false)->type_name("A,B");
  };
  const auto set_signature = [&](const std::string& key) { options.signature = key; };
  for (CLI::Option* option : {
           command.add_option("--precision", request.precision, "How float32 models compute; the default is fp32")
               ->check(CLI::IsMember({"fp32", "tf32", "fp16", "bf16", "int8", "fp8"}).description(""))
               ->type_name("fp32|tf32|fp16|bf16|int8|fp8"),
           command.add_option_function<std::string>("--signature", set_signature, "A SavedModel's signature")
               ->type_name("KEY"),
           add_names("--input-names", options.inputs, "Tensors to feed, instead of the model's own inputs"),
           add_names("--output-names", options.outputs, "Tensors to fetch, instead of the model's own outputs"),
           add_shape_option(command, request, "An input shape to tune for; may be repeated; never limits what runs"),
           command
               .add_option("--calibration", options.calibration.files,
                           "Typical inputs, for ranges and the accuracy guard")
               ->type_name("FILE.npz|DIR"),
           command
               .add_option("--calibration-cache", options.calibration.cache,
                           "A TensorRT cache: read if it exists, else written")
               ->type_name("FILE"),
           command
               .add_option("--calibration-method", request.calibration_method,
                           "How int8 ranges are chosen; the default is auto")
               ->check(CLI::IsMember({"auto", "minmax", "percentile", "entropy", "mse"}).description(""))
               ->type_name("auto|minmax|percentile|entropy|mse"),
           command
               .add_option("--percentile", options.calibration.percentile,
                           "For the method percentile; the default is 99.99")
               ->type_name("P"),
           command
               .add_option("--max-error", options.max_error,
                           "The relative error allowed against fp32; inf turns the guard off")
               ->type_name("E"),
           add_names("--wide-layers", options.wide_layers, "Nodes that stay in fp32; * stands for any text"),
       }) {
    option->group("Compiling a model")->each([&request, option](const std::string&) {
      request.build_options.push_back(option->get_name());
    });
  }
}

CLI::App& add_command(CLI::App& app, Request& request, void (*action)(const Request&), const char* name,
                      const char* subject, const char* help) {
  CLI::App& command = *app.add_subcommand(name, help)->callback([action, &request] { action(request); });
  command.add_option(subject, request.path)->required()->type_name("");
  add_device_options(command, request);
  return command;
}

void add_commands(CLI::App& app, Request& request) {
  CLI::App& build = add_command(app, request, build_command, "build", "MODEL",
                                "Compile a SavedModel, a frozen GraphDef or an ONNX file into an engine file");
  build.add_option("-o,--output", request.output, "The engine file to write")->required()->type_name("ENGINE");
  add_build_options(build, request);

  CLI::App& run = add_command(app, request, run_command, "run", "ENGINE_OR_MODEL", "Run once on arrays from a file");
  run.add_option("--inputs", request.inputs_file, "The inputs by name, or a lone .npy file")->type_name("IN.npz");
  run.add_option("-o,--output", request.output, "The file for the outputs")->required()->type_name("OUT.npz");
  run.add_option("--timeout", request.timeout, "End the model's loops after this long")
      ->check(CLI::PositiveNumber.description(""))
      ->type_name("SECONDS");
  add_build_options(run, request);

  CLI::App& bench = add_command(app, request, bench_command, "bench", "ENGINE", "Measure the time of a call");
  bench.add_option("--inputs", request.inputs_file, "Data to measure on, instead of seeded data")
      ->type_name("IN.npz")
      ->excludes(add_shape_option(bench, request, "An input shape; the default is the first that was tuned for"));
  bench.add_flag("--profile", request.profile, "Time each step too, and write a trace for Perfetto; on the CPU only");
  bench.add_option("--trace", request.trace_file, "Profile, and write the trace here instead of ./NAME.trace.json")
      ->type_name("FILE");
  bench.add_flag("--json", request.json, "Print JSON");

  CLI::App& inspect = add_command(app, request, inspect_command, "inspect", "ENGINE_OR_MODEL",
                                  "Show a model's signatures and ops, or an engine's kernels");
  inspect.add_flag("--json", request.json, "Print JSON");
  CLI::Option* html = inspect
                          .add_option("--html", request.html_file,
                                      "Write a page of the graph, times, memory and errors; builds a model")
                          ->type_name("FILE");
  inspect.add_option("--inputs", request.inputs_file, "Data for the page to measure on, instead of seeded data")
      ->type_name("IN.npz")
      ->needs(html);
  add_build_options(inspect, request);

  CLI::App& verify =
      add_command(app, request, verify_command, "verify", "ENGINE", "Check an engine file and its results");
  verify.add_option("--inputs", request.inputs_file, "Compare with the reference evaluator on these")
      ->type_name("IN.npz");
  verify.add_option("--expected", request.expected_file, "Compare with these outputs instead")->type_name("OUT.npz");
  verify
      .add_option("--tolerance", request.tolerance, "The relative error allowed; the default depends on the precision")
      ->type_name("E");

  add_serve_command(app);
  app.add_subcommand("trtexec", "Build and measure with the flags and the output of TensorRT's trtexec");
}

int run_command_line(int argc, char** argv) {
  // Its flags follow other rules.
  if (argc > 1 && argv[1] == std::string_view("trtexec")) return trtexec::run({argv + 2, argv + argc});
  Request request;
  CLI::App app("Ingot compiles TensorFlow and ONNX models into engines for NVIDIA GPUs and CPUs.", "ingot");
  app.set_version_flag("--version", format("ingot {}", version()));
  app.require_subcommand(0, 1);
  add_commands(app, request);
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : wrong_usage;
  }
  if (!app.get_subcommands().empty()) return 0;
  fmt::print(stderr, "{}", app.help());
  return wrong_usage;
}

}  // namespace
}  // namespace ingot::cli

int main(int argc, char** argv) {
  ingot::cli::stop_on_interrupt();
  try {
    return ingot::cli::run_command_line(argc, argv);
  } catch (const std::bad_alloc&) {
    std::fputs("error: there is not enough memory\n  fix:   use smaller inputs, or free some memory\n", stderr);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "error: %s\n", ingot::plain_lines(error.what()).c_str());
  }
  return ingot::cli::explained_failure;
}
