// What both importers take and give.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "ir/graph.hpp"

namespace ingot {

struct Survey;

struct ImportOptions {
  std::optional<std::string> signature = {};  ///< A SavedModel's.
  std::vector<std::string> inputs = {};       ///< Tensors to feed. Empty means the model's own.
  std::vector<std::string> outputs = {};      ///< Tensors to fetch. Empty means the model's own.
  /// Shapes to tune for. An importer takes only the rank from them, for an input whose rank the file leaves open.
  std::map<std::string, Ints> shapes = {};
  Survey* survey = nullptr;  ///< Is filled, if it is given, even by an import that then fails.
};

/// The error for the ops that a model needs and Ingot lacks. Its text names only some of their nodes.
struct UnsupportedError : Error {
  using Nodes = std::map<std::string, std::vector<std::string>>;  ///< By op type.
  UnsupportedError(Diagnosis diagnosis, Nodes nodes) : Error(std::move(diagnosis)), nodes(std::move(nodes)) {}
  Nodes nodes;
};

/// Gathers every op that a model needs and Ingot lacks, so that they are reported together.
class UnsupportedOps {
 public:
  void add(const std::string& op_type, const std::string& node_name) { nodes_[op_type].push_back(node_name); }
  /// `format_name` is "TensorFlow" or "ONNX". `fixes` are offered before the usual one.
  void throw_if_any(std::string_view format_name, const std::set<std::string_view>& fixes = {}) const;

 private:
  UnsupportedError::Nodes nodes_;
};

/// Makes the symbols for unknown input sizes.
class SymbolNames {
 public:
  /// A new symbol, named as much like `hint` as an identifier can be. A model's text never reaches a kernel.
  Dim fresh(std::string_view hint);

 private:
  std::set<std::string> taken_;
};

/// Both formats write names in UTF-8, so one that is not comes from a damaged file.
void require_valid_name(std::string_view name);

/// Such as "node 'stem/conv1' (TensorFlow Conv2D)".
std::string node_source(std::string_view node_name, std::string_view format_name, std::string_view op_type);

}  // namespace ingot
