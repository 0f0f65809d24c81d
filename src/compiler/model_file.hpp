#pragma once

#include <filesystem>

#include "import/common/import.hpp"

namespace ingot {

/// Tells from `path` what kind of model it is, and imports it. Throws, with advice, for anything else.
/// There are several models only if they differ in the ranks of their inputs.
std::vector<Model> import_model(const std::filesystem::path& path, const ImportOptions& options);

}  // namespace ingot
