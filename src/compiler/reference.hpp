// Holds an engine against the reference evaluator, which runs the graph in its file one plain op at a time.
#pragma once

#include "compiler/difference.hpp"
#include "ingot/engine.hpp"

namespace ingot {

/// What the engine should give for these inputs in host memory, starting from its saved state.
Arrays reference_results(const Engine& engine, const Arrays& inputs);

struct Departure {
  std::string source;
  Difference difference;
};

/// Compiles the model again with every layer's result as an output, and finds the first that is beyond `tolerance`.
std::optional<Departure> first_departing_layer(const Engine& engine, const Arrays& inputs, double tolerance);

}  // namespace ingot
