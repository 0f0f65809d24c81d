#pragma once

#include <filesystem>

#include "import/common/import.hpp"

namespace ingot {

// Both give one model, unless nothing settles the rank of an input: then one for each rank, the likeliest first.

/// `folder` holds saved_model.pb.
std::vector<Model> import_saved_model(const std::filesystem::path& folder, const ImportOptions& options);

/// A frozen GraphDef in binary form.
std::vector<Model> import_graph_def(const std::filesystem::path& file, const ImportOptions& options);

/// The keys of its signatures, with the default one first.
std::vector<std::string> saved_model_signatures(const std::filesystem::path& folder);

/// The op types in the import tables, sorted.
std::vector<std::string> supported_tensorflow_ops();

}  // namespace ingot
