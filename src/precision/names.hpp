// The user's names for layers and tensors.
#pragma once

#include "precision/layers.hpp"

namespace ingot::precision {

/// The model's name for the first result of each node, by source. A node that it lacks shares its own name.
using TensorNames = std::map<std::string, std::string>;

/// Out of "node 'stem/conv1' (TensorFlow Conv2D)".
std::string node_name(const std::string& source);

/// The sources that `patterns` name: by the node's name or its result's, or else by whole parts of that between
/// slashes. `*` stands for any text. Throws if a pattern names nothing.
Sources sources_named(const Graph& imported, const TensorNames& tensor_names, std::span<const std::string> patterns);

/// For the inputs and each float32 value that a node computes. A value inside one of the model's nodes has that node's
/// name and a number.
std::unordered_map<Value, std::string> name_values(const Graph& graph, std::span<const std::string> input_names,
                                                   const TensorNames& tensor_names);

/// Those that can be pinned.
Sources computing_sources(const Graph& imported);

}  // namespace ingot::precision
