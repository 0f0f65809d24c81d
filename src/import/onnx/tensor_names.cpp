#include "import/onnx/tensor_names.hpp"

#include "import/onnx/schema.hpp"

namespace ingot {

std::map<std::string, std::string> onnx_tensor_names(std::string_view model) {
  const onnx::ModelProto parsed = onnx::parse_model(model);
  std::map<std::string, std::string> names;
  std::vector<const onnx::GraphProto*> graphs = {&parsed.graph};
  for (size_t next = 0; next < graphs.size(); ++next) {
    for (const onnx::NodeProto& node : graphs[next]->nodes) {
      if (!node.outputs.empty()) names[source_of(node)] = node.outputs.front();
      for (const onnx::GraphProto* inner : subgraphs_of(node)) graphs.push_back(inner);
    }
  }
  return names;
}

std::vector<OnnxNodeNames> onnx_node_names(std::string_view model) {
  const onnx::ModelProto parsed = onnx::parse_model(model);
  std::vector<OnnxNodeNames> nodes;
  for (const onnx::NodeProto& node : parsed.graph.nodes) {
    nodes.push_back({source_of(node),
                     std::string(node.name),
                     std::string(node.op_type),
                     {node.outputs.begin(), node.outputs.end()}});
  }
  return nodes;
}

}  // namespace ingot
