#include "import/onnx/tensor_names.hpp"

#include "base/file.hpp"
#include "import/onnx/schema.hpp"

namespace ingot {

std::map<std::string, std::string> onnx_tensor_names(const std::filesystem::path& file) {
  const MappedFile mapped = map_file(file);
  const onnx::ModelProto model = onnx::parse_model(mapped.bytes);
  std::map<std::string, std::string> names;
  std::vector<const onnx::GraphProto*> graphs = {&model.graph};
  for (size_t next = 0; next < graphs.size(); ++next) {
    for (const onnx::NodeProto& node : graphs[next]->nodes) {
      if (!node.outputs.empty()) names[source_of(node)] = node.outputs.front();
      for (const onnx::GraphProto* inner : subgraphs_of(node)) graphs.push_back(inner);
    }
  }
  return names;
}

}  // namespace ingot
