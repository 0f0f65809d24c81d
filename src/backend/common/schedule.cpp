#include "backend/common/schedule.hpp"

#include <unordered_map>

#include "ops/builder.hpp"
#include "ops/elementwise.hpp"
#include "ops/movement.hpp"
#include "ops/regions.hpp"

namespace ingot {

Schedule make_schedule(const Graph& fused) {
  Schedule schedule;
  std::unordered_map<Value, BufferId> buffer_of;
  size_t inputs = 0;
  for (const auto& node : fused.nodes()) {
    const Value result = node->result();
    if (node->op.is<Reshape>()) {
      buffer_of[result] = buffer_of.at(node->inputs[0]);
      continue;
    }
    const BufferId id = buffer_of[result] = schedule.buffers.size();
    Buffer buffer{Buffer::Kind::temporary, result.dtype(), element_count(result.shape())};
    if (node->op.is<Parameter>()) {
      buffer.kind = Buffer::Kind::input;
      buffer.index = inputs++;
    } else if (const Tensor* tensor = constant_of(result)) {
      buffer.kind = Buffer::Kind::constant;
      buffer.constant = *tensor;
    } else {
      Step& step = schedule.steps.emplace_back(Step{node->op.as<Fused>()->body, {}, id, node->source});
      for (const Value& input : node->inputs) step.inputs.push_back(buffer_of.at(input));
    }
    schedule.buffers.push_back(std::move(buffer));
  }
  for (size_t i = 0; i < fused.outputs.size(); ++i) {
    Buffer& buffer = schedule.buffers[buffer_of.at(fused.outputs[i])];
    buffer.kind = Buffer::Kind::output;
    buffer.index = i;
  }
  return schedule;
}

std::vector<std::string> op_names(const Step& step) {
  std::vector<std::string> names;
  for (const auto& node : step.body->nodes()) {
    if (node->op.is<Parameter>() || constant_of(node->result())) continue;
    const auto* map = node->op.as<Map>();
    names.emplace_back(map ? name_of(map->fn) : node->op.name());
  }
  if (names.empty()) names.emplace_back("copy");
  return names;
}

}  // namespace ingot
