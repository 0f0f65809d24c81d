#pragma once

#include <filesystem>

#include "import/common/import.hpp"

namespace ingot {

/// `folder` holds saved_model.pb.
Model import_saved_model(const std::filesystem::path& folder, const ImportOptions& options);

/// A frozen GraphDef in binary form.
Model import_graph_def(const std::filesystem::path& file, const ImportOptions& options);

/// The op types in the import tables, sorted.
std::vector<std::string> supported_tensorflow_ops();

}  // namespace ingot
