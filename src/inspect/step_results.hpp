#pragma once

#include "inspect/anatomy.hpp"

namespace ingot::inspection {

/// For each step, the value of the engine's own graph that it stores. Null for an interpreted step, a plain copy, and
/// a value that the backend's rewriting made.
Values step_results(const Graph& graph, const Anatomy& anatomy);

}  // namespace ingot::inspection
