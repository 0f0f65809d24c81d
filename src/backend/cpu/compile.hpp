#pragma once

#include "backend/common/program.hpp"

namespace ingot::cpu {

/// `graph` is simplified.
std::unique_ptr<Program> compile(const Graph& graph, const CompileOptions& options);

}  // namespace ingot::cpu
