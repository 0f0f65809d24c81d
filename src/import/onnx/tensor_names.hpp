#pragma once

#include <filesystem>
#include <map>
#include <string>

namespace ingot {

/// The name of each node's first output, by the node's source. Subgraphs are included.
std::map<std::string, std::string> onnx_tensor_names(const std::filesystem::path& file);

}  // namespace ingot
