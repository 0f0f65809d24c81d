#pragma once

#include <filesystem>

#include "import/common/import.hpp"

namespace ingot {

/// Tells from `path` what kind of model it is, and imports it. Throws, with advice, for anything else.
/// There are several models only if they differ in the ranks of their inputs.
std::vector<Model> import_model(const std::filesystem::path& path, const ImportOptions& options);

/// By the source of the node that makes each, for a model whose tensors are not named after their nodes.
std::map<std::string, std::string> tensor_names(const std::filesystem::path& path);

}  // namespace ingot
