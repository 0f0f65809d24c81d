#pragma once

#include "ingot/build.hpp"
#include "ingot/deadline.hpp"

namespace ingot::cli {

/// What the command line said. Each command reads the part that it has options for.
struct Request {
  std::string path;  ///< The model or the engine.
  std::string output;
  std::string inputs_file;
  std::string expected_file;
  std::optional<double> tolerance;
  double timeout = Deadline::never.count();
  std::string precision = "fp32";
  std::string calibration_method = "auto";
  BuildOptions options;
  bool json = false;
  bool profile = false;
  std::string trace_file;
  std::string html_file;
  /// Those given of the options that apply when a model is compiled, such as "--precision".
  std::vector<std::string> build_options;
};

/// Finds out before the work what would otherwise fail after it.
void require_writable(const std::filesystem::path& output, const std::filesystem::path& source);

/// Replaces the file whole or not at all, even on Ctrl-C.
void write_output(const std::filesystem::path& path, std::string_view bytes);

void build_command(const Request& request);
void run_command(const Request& request);
void bench_command(const Request& request);
void inspect_command(const Request& request);
void verify_command(const Request& request);

}  // namespace ingot::cli
