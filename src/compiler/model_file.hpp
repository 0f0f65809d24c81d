#pragma once

#include "import/common/import.hpp"
#include "ingot/build.hpp"

namespace ingot {

/// Tells from its path what kind of model it is, and imports it. Throws, with advice, for anything else.
/// There are several models only if they differ in the ranks of their inputs.
std::vector<Model> import_model(const ModelSource& source, const ImportOptions& options);

/// A SavedModel's, with the default one first. Any other path has none.
std::vector<std::string> signatures_of(const ModelSource& source);

/// By the source of the node that makes each, for a model whose tensors are not named after their nodes.
std::map<std::string, std::string> tensor_names(const ModelSource& source);

/// See ModelInfo. `computes` is left false.
std::vector<NodeInfo> list_nodes(const ModelSource& source);

}  // namespace ingot
