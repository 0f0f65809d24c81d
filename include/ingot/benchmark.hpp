#pragma once

#include "ingot/engine.hpp"

namespace ingot {

struct Latency {
  double median_ms = 0;
  double p99_ms = 0;
  std::size_t calls = 0;
};

struct Benchmark {
  /// Back-to-back calls with the data on the engine's device, in 15 rounds of 25 ms or at least 5 calls.
  /// Each round gives one sample: its time divided by its calls.
  Latency back_to_back;
  /// Single calls of Engine::run from host memory to host memory. Each call gives one sample.
  Latency from_host;
};

/// Seeded, non-zero inputs in host memory. Sizes that `shapes` leaves open are those of the engine's first profile.
INGOT_API Arrays sample_inputs(const Engine& engine, const Shapes& shapes = {});

/// Warms up, then measures.
INGOT_API Benchmark benchmark(const Engine& engine, const Arrays& inputs);

}  // namespace ingot
