#include "ir/evaluate.hpp"

#include <algorithm>
#include <unordered_map>

#include "ingot/deadline.hpp"

namespace ingot {
namespace {

void bind_input(const std::string& name, const Shape& expected, const Ints& given, Bindings& bindings) {
  const auto refuse = [&](const std::string& detail) {
    throw Error({.where = format("input '{}'", name),
                 .cause = format("its shape is {} but the model takes {}{}", given, expected, detail),
                 .fix = given.size() + 1 == expected.size()
                            ? "add the leading batch axis"
                            : "pass an array of that shape, with its axes in that order"});
  };
  if (given.size() != expected.size()) refuse("");
  for (size_t axis = 0; axis < given.size(); ++axis) {
    const Atom* symbol = expected[axis].atom();
    if (!symbol) {
      if (expected[axis] != given[axis]) refuse("");
      continue;
    }
    if (given[axis] < symbol->bounds.low || given[axis] > symbol->bounds.high) {
      refuse(format(", with {} from {} to {}", symbol->text, symbol->bounds.low, symbol->bounds.high));
    }
    const int64_t bound = bindings.emplace(symbol->text, given[axis]).first->second;
    if (bound != given[axis]) refuse(format(", and {} is already {}", symbol->text, bound));
  }
}

}  // namespace

void bind_defined(const Shape& defines, const Type& type, const Ints& shape, Bindings& bindings) {
  for (size_t axis = 0; axis < type.rank(); ++axis) {
    const Dim& size = type.shape[axis];
    if (size.is_constant() || std::ranges::find(defines, size) == defines.end()) continue;
    require(shape[axis] <= size.bounds().high, "a size of {} is past the limit of {}", shape[axis], size.bounds().high);
    bindings[size.atom()->text] = shape[axis];
  }
}

Tensors evaluate(const Graph& graph, std::span<const Tensor> inputs, Bindings bindings) {
  std::unordered_map<Value, size_t> uses_left;
  for (const auto& node : graph.nodes()) {
    for (const Value& input : node->inputs) ++uses_left[input];
  }
  for (const Value& output : graph.outputs) ++uses_left[output];

  std::unordered_map<Value, Tensor> known;
  const auto take = [&](const Values& values) {
    Tensors tensors;
    for (const Value& value : values) {
      tensors.push_back(known.at(value));
      if (--uses_left[value] == 0) known.erase(value);
    }
    return tensors;
  };
  for (size_t i = 0; i < inputs.size(); ++i) known[graph.parameters().at(i)] = inputs[i];
  for (const auto& node : graph.nodes()) {
    Deadline::check();
    if (node->op.is<Parameter>()) continue;
    Tensors results =
        located(node->source, [&] { return node->op.evaluate({take(node->inputs), node->types, bindings}); });
    for (size_t i = 0; i < results.size(); ++i) {
      bind_defined(node->op.defines(), node->types[i], results[i].shape(), bindings);
      known[node->result(i)] = std::move(results[i]);
    }
  }
  return take(graph.outputs);
}

Tensors evaluate(const Model& model, std::span<const Tensor> inputs) {
  std::vector<Ints> shapes;
  for (const Tensor& input : inputs) shapes.push_back(input.shape());
  return evaluate(model.graph, inputs, bind_shapes(model, shapes));
}

Bindings bind_shapes(const Model& model, std::span<const Ints> input_shapes) {
  const Values& inputs = model.graph.parameters();
  require(input_shapes.size() == inputs.size(), "the model takes {} inputs, not {}", inputs.size(),
          input_shapes.size());
  Bindings bindings;
  for (size_t i = 0; i < inputs.size(); ++i) {
    bind_input(model.input_names.at(i), inputs[i].shape(), input_shapes[i], bindings);
  }
  for (const Check& check : model.checks) check.enforce(bindings);
  return bindings;
}

}  // namespace ingot
