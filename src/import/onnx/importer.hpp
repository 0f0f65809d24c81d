#pragma once

#include <filesystem>

#include "import/common/import.hpp"

namespace ingot {

Model import_onnx(const std::filesystem::path& file, const ImportOptions& options);

/// The op types in the import tables, sorted.
std::vector<std::string> supported_onnx_ops();

}  // namespace ingot
