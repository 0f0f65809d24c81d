#pragma once

#include <CLI/CLI.hpp>

namespace ingot::cli {

/// The server is written in Python, and takes this process's place.
void add_serve_command(CLI::App& app);

}  // namespace ingot::cli
