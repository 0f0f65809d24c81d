#include "serve.hpp"

#include <unistd.h>

#include <nlohmann/json.hpp>

#include "base/error.hpp"

namespace ingot::cli {
namespace {

/// As Options in python/ingot/serve, after the path. A count of 0 is left to the server.
struct ServeOptions {
  std::string path;
  std::string host = "127.0.0.1";
  int port = 8000;
  std::string address;
  std::string device = "auto";
  int replicas = 0;
  int threads = 0;
  std::string batching = "auto";
  int max_batch_size = 32;
  int max_queue = 128;
  std::int64_t max_request_bytes = std::int64_t{64} << 20;
  double timeout = 60;
  std::string signature = "serving_default";
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ServeOptions, host, port, address, device, replicas, threads, batching,
                                   max_batch_size, max_queue, max_request_bytes, timeout, signature)

[[noreturn]] void start_server(const ServeOptions& options) {
  // The installed command names the Python that it belongs to.
  const char* named = std::getenv("INGOT_PYTHON");  // NOLINT(concurrency-mt-unsafe)
  const char* python = named ? named : "python3";
  const std::string json = nlohmann::json(options).dump(-1, ' ', true, nlohmann::json::error_handler_t::replace);
  ::execlp(python, python, "-P", "-m", "ingot.serve", options.path.c_str(), json.c_str(), nullptr);
  throw Error({.where = format("'{}'", python),
               .cause = format("it cannot be started: {}", std::generic_category().message(errno)),
               .fix = "set INGOT_PYTHON to a Python that has 'ingot-rt[serve]'"});
}

}  // namespace

void add_serve_command(CLI::App& app) {
  const auto options = std::make_shared<ServeOptions>();
  CLI::App& serve = *app.add_subcommand("serve", "Answer tritonclient and TensorFlow Serving's clients over HTTP")
                         ->callback([options] { start_server(*options); });
  const auto add = [&](const char* flag, auto& value, const char* type, const char* help) {
    return serve.add_option(flag, value, help)->type_name(type);
  };
  const auto between = [](auto low, auto high) { return CLI::Range(low, high).description(""); };
  const auto among = [](std::vector<std::string> names) { return CLI::IsMember(std::move(names)).description(""); };
  constexpr int most = 1 << 20;
  add("ENGINE", options->path, "", "Its name without the extension is the model's")->required();
  add("--host", options->host, "ADDRESS", "Where to listen; the default is 127.0.0.1");
  add("--port", options->port, "N", "The default is 8000; 0 takes a free one")->check(between(0, 65535));
  add("--address,--ray-address", options->address, "HOST:PORT", "A Ray cluster to run on, instead of a local Ray")
      ->envname("RAY_ADDRESS");
  add("--device", options->device, "auto|cpu|cuda", "The default, auto, is what the engine was built for")
      ->check(among({"auto", "cpu", "cuda"}));
  add("--replicas", options->replicas, "N", "The default is one for each GPU, or else for each node")
      ->check(between(1, 1024));
  add("--threads", options->threads, "N", "For each replica; the default is its share of a node's cores")
      ->check(between(1, 1024));
  add("--batching", options->batching, "auto|on|off", "auto joins requests only if rows are provably independent")
      ->check(among({"auto", "on", "off"}));
  add("--max-batch-size", options->max_batch_size, "ROWS", "The most that requests are joined to; the default is 32")
      ->check(between(1, most));
  add("--max-queue", options->max_queue, "N", "Requests held for each replica, then 503; the default is 128")
      ->check(between(1, most));
  add("--max-request-bytes", options->max_request_bytes, "SIZE", "A larger body gets a 413; the default is 64MiB")
      ->transform(CLI::AsSizeValue(true).description(""))
      ->check(between(std::int64_t{1}, std::int64_t{1} << 40));
  add("--timeout", options->timeout, "SECONDS", "A request that takes longer gets a 503; the default is 60")
      ->check(between(0.001, 1e6));
  add("--signature", options->signature, "KEY", "The signature_name to answer to; the default is serving_default");
}

}  // namespace ingot::cli
