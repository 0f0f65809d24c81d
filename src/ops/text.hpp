// The text form of the IR. docs/architecture.md has an example.
#pragma once

#include "ir/graph.hpp"

namespace ingot {

/// Small tensors are written out. Larger ones are appended to `weights`, each once, and written as `#place`.
/// What `weights` holds from another model is shared.
std::string print_model(const Model& model, Tensors& weights);

/// The inverse. Every shape rule runs again. Throws, with the line, on text that is not a valid model.
Model parse_model(std::string_view text, std::span<const Tensor> weights = {});

/// The nodes alone, without sources or large tensors' elements: equal for graphs of equal structure.
std::string print_graph(const Graph& graph);

/// The op's name and fields: equal only for ops that compute the same. Large tensors count by their address.
std::string identity_of(const Op& op);

}  // namespace ingot
