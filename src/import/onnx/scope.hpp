#pragma once

#include "import/onnx/node.hpp"
#include "import/onnx/prune.hpp"
#include "import/onnx/tensors.hpp"
#include "ops/builder.hpp"

namespace ingot::onnx {

/// The named values of one ONNX graph: the model's own, a subgraph, or a function's body at one call.
class Scope {
 public:
  /// The scope of the model's own graph.
  Scope(const ModelProto& model, TensorReader& tensors, Builder& builder);

  void bind(Name name, Value value) { values_[name] = value; }
  /// Imports the nodes, and returns the values called `outputs`.
  Values import(const PrunedGraph& pruned, const Names& outputs);
  /// Imports a subgraph in line. It sees this scope's names.
  Values import_subgraph(const GraphProto& graph);

  /// Null for an omitted input.
  Value find(Name name);
  /// The node's attributes, with those that refer to the calling node's filled in.
  Attributes attributes_of(const NodeProto& node) const;

  /// The version of the node's domain. One that the model does not import counts as the newest.
  int64_t opset_of(const NodeProto& node) const;
  Builder& builder() const { return *builder_; }
  TensorReader& tensors() const { return *tensors_; }

 private:
  /// An empty scope for `graph`, one level below `from`.
  Scope(const Scope& from, const GraphProto& graph);

  Values import_node(const NodeProto& node, const Decisions& decisions = {});
  Values call(const FunctionProto& function, const NodeProto& node);

  const ModelProto* model_;
  TensorReader* tensors_;
  Builder* builder_;
  const GraphProto* graph_;
  Opsets opsets_;
  int depth_ = 0;
  Scope* outer_ = nullptr;
  Attributes call_attributes_;
  std::map<Name, Value> values_;
};

}  // namespace ingot::onnx
