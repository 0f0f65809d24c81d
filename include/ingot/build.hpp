#pragma once

#include "ingot/engine.hpp"

namespace ingot {

/// The path of a SavedModel's folder, a frozen GraphDef or an ONNX file.
struct ModelSource {
  template <std::convertible_to<std::filesystem::path> Path>
  ModelSource(const Path& path) : path(path) {}
  /// An ONNX model in memory. `path` names it in errors, and its external weights lie beside that path.
  ModelSource(std::filesystem::path path, std::string onnx)
      : path(std::move(path)), onnx(std::make_shared<const std::string>(std::move(onnx))), is_onnx(true) {}

  std::filesystem::path path;
  std::shared_ptr<const std::string> onnx;
  bool is_onnx = false;  ///< Otherwise the path tells the kind of model.
};

struct BuildOptions {
  Device device = {};  ///< Automatic means the first GPU if it can be used, or else the CPU.
  Precision precision = Precision::fp32;
  std::optional<std::string> signature = {};  ///< A SavedModel's.
  std::vector<std::string> inputs = {};       ///< Tensors to feed. Empty means the model's own.
  std::vector<std::string> outputs = {};      ///< Tensors to fetch. Empty means the model's own.
  /// Sets of input shapes to tune for. They never limit what runs. Empty means batches of 1 and 32.
  std::vector<Shapes> shapes = {};
  /// Each `opt` joins `shapes`, and the engine keeps the bounds for callers who size their buffers by them.
  std::vector<ShapeRange> ranges = {};
  /// Other types for some inputs and outputs, by name. The engine converts them to and from the model's own.
  std::map<std::string, DType> io_types = {};
  Calibration calibration = {};
  /// The relative L2 error that an output may have against fp32; layers are widened until it holds. The default depends
  /// on the precision. Infinity turns the guard off.
  std::optional<double> max_error = {};
  /// The names of nodes that compute in float32 at any precision. `*` stands for any text.
  std::vector<std::string> wide_layers = {};
  int threads = 0;  ///< For the CPU; 0 means one for each core.
  Progress progress = {};
};

INGOT_API Engine build(const ModelSource& model, const BuildOptions& options = {});

/// A node of an ONNX model's main graph.
struct NodeInfo {
  std::string source;  ///< As `wide_layers` takes it.
  std::string name;
  std::string op;
  std::vector<std::string> outputs;
  bool computes = false;  ///< Otherwise it folds away, and cannot be a wide layer.
};

struct ModelInfo {
  std::vector<TensorInfo> inputs;
  std::vector<TensorInfo> outputs;
  std::vector<NodeInfo> nodes;  ///< Empty for a TensorFlow model.
};

/// Imports the model as `build` would, with the same errors, and compiles nothing.
INGOT_API ModelInfo describe_model(const ModelSource& model, const BuildOptions& options = {});

/// The op types that the importers know, sorted, under "ONNX" and "TensorFlow".
INGOT_API std::map<std::string, std::vector<std::string>> supported_ops();

}  // namespace ingot
