#include "inspect/step_results.hpp"

#include "precision/layers.hpp"

namespace ingot::inspection {
namespace {

/// Sources do not tell nodes apart: every TensorFlow loop has its "while/MatMul". But a node and its copies in a
/// program share one op, which the address of its first field identifies.
using Identity = std::pair<const void*, std::string_view>;

Identity identity_of(const Node& node) {
  const Fields fields = node.op.fields();
  const auto address = []<class T>(const T& field) -> const void* {
    if constexpr (std::is_pointer_v<T>) {
      return field;
    } else {
      return field.value;
    }
  };
  return {fields.empty() ? nullptr : std::visit(address, fields.front().value), node.source};
}

}  // namespace

Values step_results(const Graph& graph, const Anatomy& anatomy) {
  std::map<Identity, Values> values;
  precision::for_each_node(graph, [&](const Node& node) {
    if (node.types.size() == 1 && !node.inputs.empty()) values[identity_of(node)].push_back(node.result());
  });
  std::map<Identity, std::vector<size_t>> steps;
  for (size_t i = 0; i < anatomy.kernels.size(); ++i) {
    if (anatomy.kernels[i]) steps[identity_of(*anatomy.kernels[i]->step().body->outputs.front().node)].push_back(i);
  }
  // The turns of an unrolled loop share their ops too, and run in the graph's order.
  Values results(anatomy.steps.size());
  for (const auto& [identity, numbers] : steps) {
    const Values& found = values[identity];
    for (size_t i = 0; found.size() == numbers.size() && i < numbers.size(); ++i) results[numbers[i]] = found[i];
  }
  return results;
}

}  // namespace ingot::inspection
