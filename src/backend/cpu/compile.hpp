#pragma once

#include "backend/common/program.hpp"

namespace ingot::cpu {

/// `graph` is simplified. Every precision computes in float32.
std::unique_ptr<Program> compile(const Graph& graph, const CompileOptions& options);

}  // namespace ingot::cpu
