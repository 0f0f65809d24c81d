#include "import/onnx/scope.hpp"

#include "import/onnx/cases.hpp"
#include "import/onnx/table.hpp"

namespace ingot::onnx {
namespace {

Opsets checked(Opsets opsets) {
  const auto standard = opsets.find("");
  if (standard == opsets.end() || (standard->second >= oldest_opset && standard->second <= newest_opset)) return opsets;
  throw Error({.cause = format("it uses opset {}, and Ingot reads opsets {} to {}", standard->second, oldest_opset,
                               newest_opset),
               .fix = "export the model with one of those, or convert it with onnx.version_converter"});
}

}  // namespace

Scope::Scope(const ModelProto& model, TensorReader& tensors, Builder& builder)
    : model_(&model), tensors_(&tensors), builder_(&builder), graph_(&model.graph), opsets_(checked(model.opsets)) {}

Scope::Scope(const Scope& from, const GraphProto& graph)
    : model_(from.model_),
      tensors_(from.tensors_),
      builder_(from.builder_),
      graph_(&graph),
      opsets_(from.opsets_),
      depth_(from.depth_ + 1) {
  require(depth_ <= max_nesting, "functions and subgraphs nest more than {} deep", max_nesting);
}

Values Scope::import(const PrunedGraph& pruned, const Names& outputs) {
  const std::string outer_source = builder_->checks.source;
  for (const NodeProto* node : pruned.nodes) {
    const std::string source = builder_->checks.source = source_of(*node);
    const Values results = located(source, [&] { return import_node(*node); });
    for (size_t i = 0; i < node->outputs.size(); ++i) {
      const Name name = node->outputs[i];
      // A name that is bound already is fed, which overrides the node.
      if (!pruned.read.contains(name) || values_.contains(name)) continue;
      if (i >= results.size()) {
        throw Error({.where = source,
                     .cause = format("its output {}, '{}', is not supported", i, printable(name)),
                     .fix = "export the model without using that output"});
      }
      bind(name, results[i]);
    }
  }
  builder_->checks.source = outer_source;
  Values results;
  for (const Name name : outputs) {
    require(static_cast<bool>(results.emplace_back(find(name))), "the output '{}' has no value", printable(name));
  }
  return results;
}

Values Scope::import_subgraph(const GraphProto& graph) {
  Scope inner(*this, graph);
  inner.outer_ = this;
  inner.call_attributes_ = call_attributes_;
  return inner.import(prune(graph), graph.outputs);
}

Values Scope::import_node(const NodeProto& node, const Decisions& decisions) {
  if (const FunctionProto* function = model_->function_called_by(node)) return call(*function, node);
  try {
    OnnxNode reader(node, *this, decisions);
    Values results = find_op(node, opset_of(node))->import(*builder_, reader);
    reader.require_all_read();
    return results;
  } catch (const Undecided& undecided) {
    return branch_on(*builder_, undecided, [&](const Ints& answer) {
      Decisions more = decisions;
      more.push_back(answer);
      return import_node(node, more);
    });
  }
}

int64_t Scope::opset_of(const NodeProto& node) const {
  const auto found = opsets_.find(node.domain);
  return found == opsets_.end() ? newest_opset : found->second;
}

Values Scope::call(const FunctionProto& function, const NodeProto& node) {
  const GraphProto& body = function.body;
  require(node.inputs.size() <= body.inputs.size(), "it has {} inputs, and its function takes {}", node.inputs.size(),
          body.inputs.size());
  Scope callee(*this, body);
  callee.opsets_ = checked(function.opsets);
  callee.opsets_.insert(opsets_.begin(), opsets_.end());
  callee.call_attributes_ = attributes_of(node);
  callee.call_attributes_.insert(function.defaults.begin(), function.defaults.end());
  for (size_t i = 0; i < body.inputs.size(); ++i) {
    callee.bind(body.inputs[i].name, i < node.inputs.size() ? find(node.inputs[i]) : Value());
  }
  return callee.import(prune(body), body.outputs);
}

Value Scope::find(Name name) {
  if (name.empty()) return {};
  if (const auto bound = values_.find(name); bound != values_.end()) return bound->second;
  if (const auto stored = graph_->initializers.find(name); stored != graph_->initializers.end()) {
    return values_[name] = located(format("initializer '{}'", printable(name)),
                                   [&] { return builder_->constant(tensors_->read(stored->second)); });
  }
  if (outer_) return outer_->find(name);
  throw Error({.cause = format("no node, input or initializer gives the tensor '{}'", printable(name)),
               .fix = "export the model again, and check it with onnx.checker"});
}

Attributes Scope::attributes_of(const NodeProto& node) const {
  Attributes resolved;
  for (const auto& [name, value] : node.attributes) {
    const auto* reference = std::get_if<AttributeReference>(&value);
    if (!reference) {
      resolved[name] = value;
    } else if (const auto given = call_attributes_.find(reference->name); given != call_attributes_.end()) {
      resolved[name] = given->second;
    }
  }
  return resolved;
}

}  // namespace ingot::onnx
