// What a model's file holds, found without compiling it.
#pragma once

#include "ingot/build.hpp"
#include "ingot/error.hpp"

namespace ingot {

/// An input or an output. If the model cannot be imported, it is as the file declares it: a free size is its name or
/// "?", and the shape is ["..."] if the rank is open.
struct DeclaredTensor : TensorInfo {
  bool has_dtype = true;  ///< Otherwise the file gives none, or one that Ingot lacks.
};

struct SignatureReport {
  std::optional<std::string> key;  ///< Only a SavedModel has keys.
  std::vector<DeclaredTensor> inputs = {};
  std::vector<DeclaredTensor> outputs = {};
  /// How many nodes of each op type the outputs need. The nodes of a function or a subgraph count once.
  std::map<std::string, std::size_t> op_counts = {};
  /// The names of all the nodes that Ingot cannot run, by op type.
  std::map<std::string, std::vector<std::string>> unsupported = {};
  /// What `build` would say. Nothing if the signature can be imported.
  std::optional<Diagnosis> refusal = {};
};

struct INGOT_API ModelReport {
  std::string format;  ///< "SavedModel", "GraphDef" or "ONNX".
  /// At least one. That which `build` takes by default comes first.
  std::vector<SignatureReport> signatures;

  /// As `ingot inspect` prints it.
  std::string text() const;
  std::string json() const;
};

/// Imports each signature, or the one that `options` names, with its inputs and outputs. Throws only if the file cannot
/// be read or lacks those names.
INGOT_API ModelReport inspect_model(const ModelSource& model, const BuildOptions& options = {});

}  // namespace ingot
