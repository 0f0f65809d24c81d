#include "compiler/model_file.hpp"

#include <algorithm>
#include <cctype>
#include <charconv>

#include "import/onnx/importer.hpp"
#include "import/onnx/tensor_names.hpp"
#include "import/tf/importer.hpp"

namespace ingot {
namespace {

namespace fs = std::filesystem;

constexpr const char* saved_model_file = "saved_model.pb";
constexpr const char* accepted_kinds = "pass a SavedModel's folder, a frozen GraphDef (.pb) or an ONNX file (.onnx)";

[[noreturn]] void refuse(std::string cause, std::string fix) {
  throw Error({.cause = std::move(cause), .fix = std::move(fix)});
}

[[noreturn]] void refuse_folder(const fs::path& folder) {
  const std::string cause = format("the folder holds no {}", saved_model_file);
  std::vector<fs::path> models;
  std::error_code ignored;
  for (const fs::path& entry : fs::directory_iterator(folder, ignored)) {
    if (fs::exists(entry / saved_model_file, ignored) || entry.extension() == ".onnx" || entry.extension() == ".pb") {
      models.push_back(entry);
    }
  }
  if (models.empty()) refuse(cause, accepted_kinds);
  refuse(cause, format("pass the model inside it, such as '{}'", std::ranges::max(models).string()));
}

/// The folder itself, or else the highest of the numbered versions in it, as TensorFlow Serving chooses.
fs::path saved_model_in(const fs::path& folder) {
  std::error_code ignored;
  if (fs::exists(folder / saved_model_file, ignored)) return folder;
  std::map<std::uint64_t, fs::path> versions;
  for (const fs::path& entry : fs::directory_iterator(folder, ignored)) {
    const std::string name = entry.filename();
    const char* end = name.data() + name.size();
    std::uint64_t number = 0;
    if (std::from_chars(name.data(), end, number).ptr == end && fs::exists(entry / saved_model_file, ignored))
      versions[number] = entry;
  }
  if (versions.empty()) refuse_folder(folder);
  return versions.rbegin()->second;
}

/// The SavedModel's folder that `path` stands for, unless it is some other file.
std::optional<fs::path> saved_model_at(const fs::path& path) {
  std::error_code ignored;
  if (fs::is_directory(path, ignored)) return saved_model_in(path);
  if (path.filename() != saved_model_file) return std::nullopt;
  return path.has_parent_path() ? path.parent_path() : ".";
}

[[noreturn]] void refuse_extension(const std::string& extension) {
  if (extension == ".keras" || extension == ".h5" || extension == ".hdf5") {
    refuse("it is a Keras file, which holds layers and no graph",
           "export a SavedModel with keras.models.load_model(FILE).export(FOLDER), and pass that folder");
  }
  if (extension == ".tflite") {
    refuse("it is a TensorFlow Lite file, which Ingot does not read",
           "pass the SavedModel that it was made from, or convert it to ONNX with tf2onnx");
  }
  if (extension == ".pt" || extension == ".pth") {
    refuse("it is a PyTorch file, which Ingot does not read", "export the model with torch.onnx.export");
  }
  refuse("its name does not say what kind of model it is", accepted_kinds);
}

std::string extension_of(const fs::path& path) {
  std::string extension = path.extension();
  for (char& letter : extension) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  return extension;
}

bool is_onnx(const ModelSource& source) {
  return source.is_onnx || (extension_of(source.path) == ".onnx" && !fs::is_directory(source.path));
}

MappedFile onnx_bytes(const ModelSource& source) {
  return source.onnx ? MappedFile{*source.onnx, source.onnx} : map_file(source.path);
}

std::vector<Model> import_by_kind(const ModelSource& source, const ImportOptions& options) {
  const fs::path& path = source.path;
  if (source.is_onnx) return import_onnx(path, onnx_bytes(source), options);
  std::error_code failure;
  std::ignore = fs::status(path, failure);
  if (failure) refuse(format("it cannot be read: {}", failure.message()), "check the path and its permissions");
  if (const auto folder = saved_model_at(path)) return import_saved_model(*folder, options);
  if (is_engine_file(path)) {
    refuse("it is an engine already", "open it with `ingot run` or ingot.load(), or pass the model that it came from");
  }

  const std::string extension = extension_of(path);
  if (extension != ".onnx" && extension != ".pb") refuse_extension(extension);
  if (options.signature) {
    refuse(format("it has no signature '{}': only SavedModels have signatures", *options.signature),
           "leave the signature out, and choose tensors by their names if you need to");
  }
  return extension == ".pb" ? import_graph_def(path, options) : import_onnx(path, onnx_bytes(source), options);
}

}  // namespace

std::vector<Model> import_model(const ModelSource& source, const ImportOptions& options) {
  return located(format("model '{}'", source.path.string()), [&] {
    std::vector<Model> models = import_by_kind(source, options);
    for (const Model& model : models) {
      std::ranges::for_each(model.input_names, require_valid_name);
      std::ranges::for_each(model.output_names, require_valid_name);
      for (const auto& node : model.graph.nodes()) require_valid_name(node->source);
    }
    return models;
  });
}

std::vector<std::string> signatures_of(const ModelSource& source) {
  return located(format("model '{}'", source.path.string()), [&] {
    const auto folder = source.is_onnx ? std::nullopt : saved_model_at(source.path);
    return folder ? saved_model_signatures(*folder) : std::vector<std::string>();
  });
}

std::map<std::string, std::string> tensor_names(const ModelSource& source) {
  if (!is_onnx(source)) return {};
  return onnx_tensor_names(onnx_bytes(source).bytes);
}

std::vector<NodeInfo> list_nodes(const ModelSource& source) {
  if (!is_onnx(source)) return {};
  std::vector<NodeInfo> nodes;
  for (const auto& node : onnx_node_names(onnx_bytes(source).bytes))
    nodes.push_back({node.source, node.name, node.op, node.outputs});
  return nodes;
}

}  // namespace ingot
