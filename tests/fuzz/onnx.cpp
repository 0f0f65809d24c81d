#include "import/onnx/importer.hpp"
#include "import/onnx/tensor_names.hpp"
#include "models.hpp"

void ingot::fuzz::read_input(std::string_view bytes) {
  // External data is looked for beside the model.
  static const std::filesystem::path weights = scratch_file("weights", std::string(4096, '\1'));
  static const std::filesystem::path path = scratch_file("model.onnx", "");
  std::vector<Model> models = import_onnx(path, {bytes, nullptr}, {});
  onnx_tensor_names(bytes);
  onnx_node_names(bytes);
  simplify_and_store(std::move(models));
}
