// Runs variants of a model on the CPU, which compiles in milliseconds, and looks at tensors inside them.
#pragma once

#include <unordered_map>

#include "ingot/engine.hpp"
#include "precision/layers.hpp"

namespace ingot::precision {

/// Is shown a tensor each time that it has been computed, in loops and branches too.
struct Probe {
  Value value;
  std::function<void(const Tensor&)> look;
  bool wants_only_peak = false;  ///< It is shown one number: the largest finite magnitude.
};

/// Counts the turns of a graph's loops, and fails the call that goes past `limit`. Made-up inputs, or rounding, can
/// keep a loop from ever ending.
struct TurnCounter {
  size_t limit = std::numeric_limits<size_t>::max();
  size_t turns = 0;

  /// They point to this object.
  std::vector<Probe> probes(const Graph& graph);
};

/// A copy of the graph that calls the probes. It runs, but cannot be saved.
Graph with_probes(const Graph& graph, std::span<const Probe> probes);

/// A copy of the graph that gives these of its values.
Graph with_outputs(const Graph& graph, const Values& outputs);

/// The model with another graph for the same inputs. Outputs beyond its own get names that no model uses.
Model with_graph(const Model& model, Graph graph);

Engine cpu_engine(Model model, int threads, Precision precision = Precision::fp32, Sources wide_layers = {});

}  // namespace ingot::precision
