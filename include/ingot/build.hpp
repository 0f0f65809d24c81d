#pragma once

#include "ingot/engine.hpp"

namespace ingot {

struct BuildOptions {
  Device device = {};  ///< Automatic means the first GPU if it can be used, or else the CPU.
  Precision precision = Precision::fp32;
  std::optional<std::string> signature = {};  ///< A SavedModel's.
  std::vector<std::string> inputs = {};       ///< Tensors to feed. Empty means the model's own.
  std::vector<std::string> outputs = {};      ///< Tensors to fetch. Empty means the model's own.
  /// Sets of input shapes to tune for. They never limit what runs. Empty means batches of 1 and 32.
  std::vector<Shapes> shapes = {};
  Calibration calibration = {};
  /// The relative L2 error that an output may have against fp32; layers are widened until it holds. The default depends
  /// on the precision. Infinity turns the guard off.
  std::optional<double> max_error = {};
  /// The names of nodes that compute in float32 at any precision. `*` stands for any text.
  std::vector<std::string> wide_layers = {};
  int threads = 0;  ///< For the CPU; 0 means one for each core.
  Progress progress = {};
};

/// `model` is a SavedModel's folder, a frozen GraphDef or an ONNX file.
INGOT_API Engine build(const std::filesystem::path& model, const BuildOptions& options = {});

/// The op types that the importers know, sorted, under "ONNX" and "TensorFlow".
INGOT_API std::map<std::string, std::vector<std::string>> supported_ops();

}  // namespace ingot
