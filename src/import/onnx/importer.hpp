#pragma once

#include <filesystem>

#include "import/common/import.hpp"

namespace ingot {

/// There are several models only if the file leaves the rank of an input open.
std::vector<Model> import_onnx(const std::filesystem::path& file, const ImportOptions& options);

/// The op types in the import tables, sorted.
std::vector<std::string> supported_onnx_ops();

}  // namespace ingot
