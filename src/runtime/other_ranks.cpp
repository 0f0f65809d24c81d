#include "runtime/other_ranks.hpp"

#include <algorithm>
#include <set>

namespace ingot {

const Model& model_for(const Recipe& recipe, const Shapes& inputs) {
  const std::vector<std::string>& names = recipe.model.input_names;
  std::vector<const Model*> fitting = {&recipe.model};
  for (const Model& model : recipe.other_ranks) fitting.push_back(&model);
  for (size_t i = 0; i < names.size() && !recipe.other_ranks.empty(); ++i) {
    const auto given = inputs.find(names[i]);
    if (given == inputs.end()) continue;
    std::set<size_t> ranks;
    for (const Model* model : fitting) ranks.insert(model->graph.parameters()[i].rank());
    std::erase_if(fitting,
                  [&](const Model* model) { return model->graph.parameters()[i].rank() != given->second.size(); });
    if (!fitting.empty()) continue;
    throw Error(
        {.where = format("input '{}'", names[i]),
         .cause = format("it has {} axes, and the engine takes {}", given->second.size(), fmt::join(ranks, " or ")),
         .fix = "pass an array of such a rank, or build the engine with a shape for this input"});
  }
  return *fitting.front();
}

const CompiledModel& compiled_for(const Engine& engine, const Shapes& inputs) {
  const CompiledModel& compiled = engine.compiled();
  const Model& model = model_for(compiled.recipe, inputs);
  return &model == &compiled.recipe.model ? compiled : *compiled.other_rank(model);
}

Shapes shapes_of(const Arrays& arrays) {
  Shapes shapes;
  for (const auto& [name, array] : arrays) shapes[name] = array.shape();
  return shapes;
}

void mark_open_ranks(const Recipe& recipe, std::vector<TensorInfo>& inputs, std::vector<TensorInfo>& outputs) {
  const auto mark = [](std::vector<TensorInfo>& tensors, const Values& own, const Values& others) {
    for (size_t i = 0; i < tensors.size(); ++i) {
      if (own[i].rank() != others[i].rank()) tensors[i].shape = {"..."};
    }
  };
  for (const Model& other : recipe.other_ranks) {
    mark(inputs, recipe.model.graph.parameters(), other.graph.parameters());
    mark(outputs, recipe.model.graph.outputs, other.graph.outputs);
  }
}

}  // namespace ingot
