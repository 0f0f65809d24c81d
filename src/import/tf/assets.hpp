#pragma once

#include "base/file.hpp"

namespace ingot::tf {

/// The file of a SavedModel's assets/ `folder` that `path` names. Only its last part counts, since a graph may hold the
/// path that the file had at export. Throws for a file outside the model. A frozen graph's folder is empty.
MappedFile map_asset(const std::filesystem::path& folder, std::string_view path);

}  // namespace ingot::tf
