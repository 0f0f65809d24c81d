#include "compiler/own_weights.hpp"

#include "base/file.hpp"
#include "passes/rewrite.hpp"

namespace ingot {
namespace {

/// By their place and size in the file, so that tied weights stay shared.
using Copies = std::map<std::pair<const void*, size_t>, std::shared_ptr<const std::string>>;

Tensor owned(const Tensor& tensor, Copies& copies) {
  if (tensor.dtype() == DType::string) {
    return Tensor::of_strings(tensor.shape(),
                              std::vector<std::string>(tensor.strings().begin(), tensor.strings().end()));
  }
  if (!is_mapping(tensor.owner())) return tensor;
  auto& copy = copies[{tensor.data(), tensor.bytes().size()}];
  if (!copy) copy = std::make_shared<const std::string>(tensor.bytes());
  return {tensor.dtype(), tensor.shape(), *copy, copy};
}

Graph with_own_weights(const Graph& old, Copies& copies) {
  Graph graph;
  ValueMap mapped;
  for (const auto& node : old.nodes()) {
    const Op op = node->op.edited([&](const Fields& fields) {
      for (const Field& field : fields) {
        if (Tensor* const* tensor = std::get_if<Tensor*>(&field.value)) **tensor = owned(**tensor, copies);
      }
    });
    mapped.copy(*node, mapped(node->inputs), graph,
                with_regions(op, [&](const Graph& region) { return with_own_weights(region, copies); }));
  }
  graph.outputs = mapped(old.outputs);
  return graph;
}

}  // namespace

Graph with_own_weights(const Graph& graph) {
  Copies copies;
  return with_own_weights(graph, copies);
}

}  // namespace ingot
