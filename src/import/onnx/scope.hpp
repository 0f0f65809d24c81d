#pragma once

#include "import/onnx/datum.hpp"
#include "import/onnx/node.hpp"
#include "import/onnx/prune.hpp"
#include "import/onnx/tensors.hpp"

namespace ingot::onnx {

/// The named values of one ONNX graph: the model's own, a subgraph, or a function's body at one call.
class Scope {
 public:
  /// The scope of the model's own graph.
  Scope(const ModelProto& model, TensorReader& tensors, Builder& builder);

  void bind(Name name, Datum value) { values_[name] = std::move(value); }
  /// Imports the nodes, and returns the values called `outputs`.
  Data import(const PrunedGraph& pruned, const Names& outputs);
  /// Imports a subgraph in line. It sees this scope's names.
  Data import_subgraph(const GraphProto& graph, const Data& arguments);

  /// A null tensor for an omitted input.
  Datum find(Name name);
  /// The node's attributes, with those that refer to the calling node's filled in.
  Attributes attributes_of(const NodeProto& node) const;

  /// The version of the node's domain. One that the model does not import counts as the newest.
  int64_t opset_of(const NodeProto& node) const;
  const ModelProto& model() const { return *model_; }
  const GraphProto& graph() const { return *graph_; }
  Builder& builder() const { return *builder_; }
  TensorReader& tensors() const { return *tensors_; }

 private:
  /// An empty scope for `graph`, one level below `from`.
  Scope(const Scope& from, const GraphProto& graph);

  Data import_node(const NodeProto& node);
  Data import_row(const NodeProto& node, const Decisions& decisions);
  Data call(const FunctionProto& function, const NodeProto& node);
  /// Runs `work` for the case that an `either`'s condition has this truth.
  Data assuming(Value condition, bool truth, const std::function<Data()>& work);
  Datum bound_to(Name name);

  const ModelProto* model_;
  TensorReader* tensors_;
  Builder* builder_;
  const GraphProto* graph_;
  Opsets opsets_;
  int depth_ = 0;
  Scope* outer_ = nullptr;
  Attributes call_attributes_;
  std::map<Name, Datum> values_;
  std::map<Value, bool> assumed_;
};

}  // namespace ingot::onnx
