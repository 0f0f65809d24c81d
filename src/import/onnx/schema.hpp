// The part of the ONNX file format that inference needs. Every view points into the mapped file.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "ir/type.hpp"

namespace ingot::onnx {

using Name = std::string_view;
using Names = std::vector<Name>;

struct GraphProto;
using Subgraph = std::shared_ptr<const GraphProto>;

/// A tensor that has not been decoded, so that one which no output needs can be of any type.
struct TensorProto {
  std::string_view message;
  bool is_sparse = false;
};

struct Dimension {
  int64_t size = -1;  ///< Negative if unknown.
  Name name;
};

enum class Wrapper : std::uint8_t { sequence, optional, map, other };

/// A name and a type. The element type and the shape are those of the tensors inside the wrappers.
struct ValueInfo {
  Name name;
  std::vector<Wrapper> wrappers = {};  ///< The outermost first. None for a plain tensor.
  int64_t key_type = 0;                ///< Of a map.
  int64_t element_type = 0;
  std::optional<std::vector<Dimension>> shape;  ///< None if the rank is unknown.
};

/// Inside a function: the value of this attribute of the calling node.
struct AttributeReference {
  Name name;
};

/// `monostate` stands for the kinds that no op reads.
using Attribute = std::variant<std::monostate, int64_t, float, std::string_view, Ints, std::vector<float>, Names,
                               TensorProto, Subgraph, ValueInfo, AttributeReference>;
using Attributes = std::map<Name, Attribute>;

struct NodeProto {
  Name name;
  Name op_type;
  Name domain;  ///< Empty for the standard ops.
  Name overload;
  Names inputs;  ///< An empty name is an omitted input or output.
  Names outputs;
  Attributes attributes;
};

struct GraphProto {
  std::vector<NodeProto> nodes;
  std::map<Name, TensorProto> initializers;
  std::vector<ValueInfo> inputs;
  Names outputs;
  std::map<Name, ValueInfo> annotations;  ///< Often stale, so used only where nothing else gives a type.
};

/// The version of each domain.
using Opsets = std::map<Name, int64_t>;

struct FunctionProto {
  GraphProto body;
  Attributes defaults;
  Opsets opsets;
};

struct ModelProto {
  GraphProto graph;
  std::map<std::tuple<Name, Name, Name>, FunctionProto> functions;  ///< By domain, name and overload.
  Opsets opsets;
  Name producer;  ///< The program that wrote the file.

  /// The model's own function that `node` calls, if any.
  const FunctionProto* function_called_by(const NodeProto& node) const;
};

/// How deeply subgraphs and function calls may nest.
constexpr int max_nesting = 64;

ModelProto parse_model(std::string_view file);

std::vector<const GraphProto*> subgraphs_of(const NodeProto& node);

/// Text from the file, made short and safe to put in a message.
std::string printable(std::string_view text);
/// The node's name. Many exporters leave it empty, and then its first output's stands in.
std::string label_of(const NodeProto& node);
/// The op type, after its domain if it has one.
std::string qualified_type_of(const NodeProto& node);
/// Where an error in the node is placed.
std::string source_of(const NodeProto& node);

}  // namespace ingot::onnx
