#pragma once

#include <filesystem>

#include "base/file.hpp"
#include "import/common/import.hpp"

namespace ingot {

/// `mapped` holds the model, and external weights lie beside `file`. There are several models only if the file leaves
/// the rank of an input open.
std::vector<Model> import_onnx(const std::filesystem::path& file, const MappedFile& mapped,
                               const ImportOptions& options);

/// The op types in the import tables, sorted.
std::vector<std::string> supported_onnx_ops();

}  // namespace ingot
