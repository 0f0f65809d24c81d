// Which nodes a graph's outputs need, and in what order.
#pragma once

#include <set>

#include "import/common/import.hpp"
#include "import/onnx/schema.hpp"

namespace ingot::onnx {

struct PrunedGraph {
  std::vector<const NodeProto*> nodes;  ///< Each after those that it reads, whatever the file's order.
  std::set<Name> read;                  ///< Every name that those nodes or the outputs read.
  std::set<Name> free;                  ///< Those of them that are not fed, and no node or initializer gives.
};

/// Walks back from `outputs`, and stops at `fed`.
PrunedGraph prune(const GraphProto& graph, const Names& outputs, const Names& fed);
/// The same between the graph's own inputs and outputs.
PrunedGraph prune(const GraphProto& graph);

/// Its nodes, and once each those of the subgraphs and the functions that they reach.
std::vector<const NodeProto*> reachable_nodes(const ModelProto& model, const PrunedGraph& graph);

/// Throws one error for all of those that have no row. Refuses recursion too.
void require_supported_ops(const ModelProto& model, const PrunedGraph& graph);

}  // namespace ingot::onnx
