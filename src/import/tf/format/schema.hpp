// The parts of TensorFlow's messages that inference needs. Every view points into the mapped file.
#pragma once

#include <map>
#include <optional>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "ir/type.hpp"

namespace ingot::tf {

using Names = std::vector<std::string_view>;

/// Sizes, with -1 for an unknown one. Nothing if the rank is unknown too.
using PartialShape = std::optional<Ints>;

/// An attribute's value. A lone value is a list of one.
struct AttrValue {
  Names texts;
  Ints integers;
  std::vector<float> floats;
  Ints flags;
  Ints types;
  std::vector<PartialShape> shapes;
  Names tensors;  ///< Each an encoded TensorProto.
  Names functions;
};

struct NodeDef {
  std::string_view name;
  std::string_view op;
  Names inputs;
  std::map<std::string_view, std::string_view> encoded_attributes;

  /// Empty if the node lacks it, as it does when an exporter strips defaults.
  AttrValue attribute(std::string_view key) const;
};

struct FunctionDef {
  Names arguments;
  Names results;
  std::vector<NodeDef> nodes;
  std::map<std::string_view, std::string_view> returns;  ///< The tensor behind each result.
  Names effects;                                         ///< Nodes that run whether or not a result needs them.
};

struct GraphDef {
  std::vector<NodeDef> nodes;
  /// Most are for training or saving, so each is decoded when it is first called.
  std::unordered_map<std::string_view, std::string_view> encoded_functions;
  int64_t producer = 0;
};

struct TensorInfo {
  std::string_view tensor;
  int64_t type = 0;
  PartialShape shape;
};

/// A sparse tensor appears as "key/indices", "key/values" and "key/dense_shape". Any other composite appears as
/// "key/0", "key/1", ..., which for a ragged tensor are its flat values and then its row splits, outermost first.
using TensorInfos = std::map<std::string, TensorInfo>;

struct SignatureDef {
  TensorInfos inputs;
  TensorInfos outputs;
};

struct MetaGraphDef {
  Names tags;
  GraphDef graph;
  std::map<std::string_view, SignatureDef> signatures;
  std::string_view restore_op;
  Names main_ops;                                       ///< What a TensorFlow 1 loader runs after the restore op.
  std::map<std::string_view, std::string_view> assets;  ///< The file whose path each of these tensors is fed.
};

PartialShape decode_shape(std::string_view message);
FunctionDef decode_function(std::string_view message);
GraphDef decode_graph(std::string_view message);
std::vector<MetaGraphDef> decode_saved_model(std::string_view message);

/// `text`, which errors will quote. Throws if it is not printable.
std::string_view checked_name(std::string_view text);

/// The error for a file that contradicts itself.
Error damaged(std::string_view detail);

}  // namespace ingot::tf
