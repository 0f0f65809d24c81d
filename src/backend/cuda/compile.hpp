#pragma once

#include "backend/common/program.hpp"

namespace ingot::cuda {

/// `graph` is simplified.
std::unique_ptr<Program> compile(const Graph& graph, const CompileOptions& options);

/// Untimed programs among which every candidate tactic of every step occurs, so that tests can run them all.
std::vector<std::unique_ptr<Program>> compile_every_tactic(const Graph& graph, const CompileOptions& options);

/// Compiles, without a GPU, every kernel that a build could try on compute capability `architecture` (such as 90), and
/// returns their number.
size_t compile_kernels_for(int architecture, const Graph& graph, const CompileOptions& options);

/// Where to look for NVRTC before the system's own places.
void add_library_folder(std::string folder);

}  // namespace ingot::cuda
