#include "import/onnx/survey.hpp"

#include <algorithm>

#include "import/onnx/tensors.hpp"

namespace ingot::onnx {
namespace {

ValueInfo declaration_of(const GraphProto& graph, Name name) {
  if (const auto input = std::ranges::find(graph.inputs, name, &ValueInfo::name); input != graph.inputs.end())
    return *input;
  const auto annotation = graph.annotations.find(name);
  return annotation != graph.annotations.end() ? annotation->second : ValueInfo{.name = name, .shape = std::nullopt};
}

std::vector<DeclaredTensor> declared(const GraphProto& graph, const Names& names) {
  std::vector<DeclaredTensor> tensors;
  for (const Name name : names) {
    const ValueInfo info = declaration_of(graph, name);
    DeclaredTensor& tensor = tensors.emplace_back();
    tensor.name = name;
    tensor.is_sequence = std::ranges::count(info.wrappers, Wrapper::sequence) > 0;
    tensor.is_optional = std::ranges::count(info.wrappers, Wrapper::optional) > 0;
    declare_dtype(tensor, [&] { return dtype_from_code(info.element_type); });
    if (!info.shape) tensor.shape = {"..."};
    for (const Dimension& axis : info.shape.value_or(std::vector<Dimension>()))
      tensor.shape.push_back(axis.size >= 0 ? Extent(axis.size) : axis.name.empty() ? "?" : printable(axis.name));
  }
  return tensors;
}

}  // namespace

SignatureReport survey_of(const ModelProto& model, const PrunedGraph& graph, const Names& inputs,
                          const Names& outputs) {
  SignatureReport found{{}, declared(model.graph, inputs), declared(model.graph, outputs)};
  for (const NodeProto* node : reachable_nodes(model, graph)) {
    if (!model.function_called_by(*node)) ++found.op_counts[qualified_type_of(*node)];
  }
  return found;
}

}  // namespace ingot::onnx
