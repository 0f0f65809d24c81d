#pragma once

#include "ir/graph.hpp"

namespace ingot::flow {

enum class Place : std::uint8_t {
  interpreter,
  host,    ///< Kernels on the CPU beside a GPU: small arithmetic that steers the run.
  device,  ///< Kernels on the engine's own device.
};

/// Nodes that run together, in the graph's order.
struct Stage {
  Place place;
  std::vector<const Node*> nodes = {};
};

/// Constants and symbolic tensors belong to no stage: each is made again wherever it is read.
bool is_made_anywhere(const Node& node);

bool needs_interpreter(const Node& node);

/// In running order. `is_region` says that small outputs may steer a loop, so that they are better kept on the host.
std::vector<Stage> arrange_in_stages(const Graph& graph, bool has_gpu, bool is_region);

}  // namespace ingot::flow
