// What an engine gave for seeded inputs when it was first saved. docs/engine-format.md specifies it.
#pragma once

#include "ingot/engine.hpp"
#include "ir/graph.hpp"

namespace ingot {

/// Enough of an output to recognise it.
struct Fingerprint {
  Sizes shape;
  /// Evenly spaced elements, and then the norm that so many typical ones would have. None for strings and lists.
  std::vector<double> values;
};

struct SelfTest {
  Shapes shapes;  ///< Of the inputs.
  std::map<std::string, Fingerprint> outputs;
};

/// Runs one call in a new context.
SelfTest run_self_test(const Engine& engine, const Shapes& shapes);

/// Nothing if the model is random or huge, or if it rejects the seeded inputs or loops on them for long.
std::optional<SelfTest> record_self_test(const Engine& engine);

/// Whether two calls with the same inputs may differ.
bool is_random(const Graph& graph);

}  // namespace ingot
