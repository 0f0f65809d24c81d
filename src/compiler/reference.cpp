#include "compiler/reference.hpp"

#include <algorithm>

#include "base/coded.hpp"
#include "ir/evaluate.hpp"
#include "precision/probes.hpp"
#include "runtime/arguments.hpp"
#include "runtime/compiled_model.hpp"
#include "runtime/other_ranks.hpp"
#include "runtime/ports.hpp"

namespace ingot {
namespace {

Array copy_of(const Tensor& tensor, DType dtype) {
  if (tensor.dtype() == DType::string)
    return Array::of_strings(tensor.shape(), {tensor.strings().begin(), tensor.strings().end()});
  if (tensor.dtype() == DType::list) {
    std::vector<Array> items;
    for (const Tensor& item : tensor.items()) items.push_back(copy_of(item, item.dtype()));
    return Array::of_list(std::move(items));
  }
  const Array copy(dtype, tensor.shape());
  std::ranges::copy(tensor.bytes(), copy.data<char>());
  return copy;
}

Arrays evaluate_plainly(const CompiledModel& compiled, const Arrays& inputs) {
  std::vector<Array> arrays = conform_inputs(compiled.inputs, inputs);
  Tensors tensors;
  for (Array& array : arrays) {
    tensors.push_back(array.dtype() == DType::list ? placed_list(array, Device::cpu())
                                                   : Tensor(storage_of(array.dtype()), array.shape(),
                                                            {array.data<char>(), array.bytes()}, nullptr));
  }
  tensors = evaluate(compiled.recipe.model, tensors);
  Arrays results;
  for (size_t i = 0; i < tensors.size(); ++i) {
    const TensorInfo& output = compiled.outputs[i];
    if (auto result = unpacked(output, copy_of(tensors[i], output.dtype))) results.emplace(output.name, *result);
  }
  return results;
}

/// The last tensor that each of the user's nodes computes, in the order of the graph.
Values layer_results(const Graph& graph) {
  Values results;
  std::set<std::string> seen;
  for (auto next = graph.nodes().rbegin(); next != graph.nodes().rend(); ++next) {
    const Node& node = **next;
    if (node.inputs.empty() || node.types.empty() || node.types.front().dtype == DType::list) continue;
    if (seen.insert(node.source).second) results.push_back(node.result());
  }
  std::ranges::reverse(results);
  return results;
}

}  // namespace

Arrays reference_results(const Engine& engine, const Arrays& inputs) {
  engine.compiled().recipe.source.require_unchanged();
  return evaluate_plainly(compiled_for(engine, shapes_of(inputs)), inputs);
}

std::optional<Departure> first_departing_layer(const Engine& engine, const Arrays& inputs, double tolerance) {
  const Recipe& recipe = compiled_for(engine, shapes_of(inputs)).recipe;
  const Values layers = layer_results(recipe.model.graph);
  Values outputs = recipe.model.graph.outputs;
  outputs.insert(outputs.end(), layers.begin(), layers.end());
  Recipe exposed{.model = precision::with_graph(recipe.model, precision::with_outputs(recipe.model.graph, outputs)),
                 .precision = recipe.precision,
                 .profiles = recipe.profiles,
                 .wide_layers = recipe.wide_layers};
  const Engine opened(std::make_shared<const CompiledModel>(std::move(exposed), engine.device(),
                                                            engine.compiled().threads(), "", Progress()));
  const Arrays actual = opened.run(inputs);
  const Arrays expected = evaluate_plainly(opened.compiled(), inputs);
  for (size_t i = 0; i < layers.size(); ++i) {
    const std::string& name = opened.outputs()[recipe.model.graph.outputs.size() + i].name;
    Difference found = difference(actual.at(name), expected.at(name));
    if (found.size > tolerance) return Departure{layers[i].node->source, std::move(found)};
  }
  return std::nullopt;
}

}  // namespace ingot
