#pragma once

#include <map>
#include <string>
#include <vector>

namespace ingot {

/// The name of each node's first output, by the node's source. Subgraphs are included.
std::map<std::string, std::string> onnx_tensor_names(std::string_view model);

struct OnnxNodeNames {
  std::string source;
  std::string name;
  std::string op;
  std::vector<std::string> outputs;
};

/// Of the main graph, in the file's order.
std::vector<OnnxNodeNames> onnx_node_names(std::string_view model);

}  // namespace ingot
