// `ingot trtexec`: TensorRT's command, over Ingot's API. docs/migrating.md lists what becomes of each flag.
#pragma once

#include <string>
#include <vector>

namespace ingot::cli::trtexec {

/// Returns the exit status.
int run(const std::vector<std::string>& arguments);

}  // namespace ingot::cli::trtexec
