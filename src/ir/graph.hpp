#pragma once

#include <compare>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "ir/op.hpp"

namespace ingot {

struct Node;

/// One result of a node. Valid while its graph lives.
struct Value {
  const Node* node = nullptr;
  size_t index = 0;

  const Type& type() const;
  DType dtype() const { return type().dtype; }
  const Shape& shape() const { return type().shape; }
  size_t rank() const { return type().rank(); }

  /// The op that makes this value, if it is a T.
  template <OpDefinition T>
  const T* made_by() const;
  /// Input `i` of the node that makes this value.
  Value operand(size_t i) const;

  explicit operator bool() const { return node != nullptr; }
  auto operator<=>(const Value&) const = default;
};
using Values = std::vector<Value>;

struct Node {
  Op op;
  Values inputs;
  Types types;
  std::string source;  ///< Where it came from, such as "node 'stem/conv1' (TensorFlow Conv2D)".

  Value result(size_t index = 0) const { return {this, index}; }
};

inline const Type& Value::type() const { return node->types[index]; }
inline Value Value::operand(size_t i) const { return node->inputs[i]; }
template <OpDefinition T>
const T* Value::made_by() const {
  return node->op.as<T>();
}

/// An input of a graph.
struct Parameter {
  static constexpr std::string_view name = "parameter";
  Type type;
  Fields fields() { return {{"dtype", &type.dtype}, {"shape", &type.shape}}; }
  Type infer(const Inference& /*in*/) const { return type; }
  [[noreturn]] static Tensor evaluate(const Evaluation& /*in*/) { fail("a parameter has no value of its own"); }
};

/// Nodes in SSA form, each after the nodes that it reads. Passes build a new graph and never edit one.
class Graph {
 public:
  Value add_parameter(Type type);
  /// Appends a node, typed by its shape rule, exactly as given. Builder is the way in that also folds.
  const Node& append(Op op, Values inputs, Checks& checks);
  /// Drops the nodes that no output or effect needs, for a value or for a size. Parameters stay.
  void remove_dead_nodes();

  const std::vector<std::unique_ptr<const Node>>& nodes() const { return nodes_; }
  const Values& parameters() const { return parameters_; }

  Values outputs;

 private:
  std::vector<std::unique_ptr<const Node>> nodes_;
  Values parameters_;
};

Types types_of(const Values& values);

std::vector<Region> regions_of(const Op& op);
/// Whether the op, or one in its regions, is an effect.
bool has_effect(const Op& op);
/// Visits each mention of a symbol in the op's fields, and in its regions.
void for_each_symbol(const Op& op, const std::function<void(const Atom&)>& visit);

/// A graph with the names that users know it by. Each unknown input size is a lone symbol.
struct Model {
  Graph graph;
  std::vector<std::string> input_names;
  std::vector<std::string> output_names;
  std::vector<Check> checks;
  /// The inputs and outputs, by name, whose type is coded. The graph holds their codes as uint8.
  std::map<std::string, DType> coded_types = {};
};

}  // namespace ingot

template <>
struct std::hash<ingot::Value> {
  std::size_t operator()(const ingot::Value& value) const { return std::hash<const void*>()(value.node) + value.index; }
};
