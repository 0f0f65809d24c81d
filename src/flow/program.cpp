#include "flow/program.hpp"

#include <algorithm>

#include "backend/cpu/compile.hpp"
#include "backend/cuda/compile.hpp"
#include "flow/interpreter.hpp"
#include "flow/partition.hpp"
#include "ops/effects.hpp"
#include "passes/block_weights.hpp"

namespace ingot::flow {
namespace {

class FlowProgram final : public Program {
 public:
  FlowProgram(const Graph& graph, const CompileOptions& options, bool on_gpu)
      : graph_(partition(graph, on_gpu)),
        block_(compile_block(graph_, options)),
        gpu_(on_gpu ? std::optional(options.device) : std::nullopt) {}

  std::unique_ptr<ingot::Executor> executor() const override { return make_interpreter(graph_, block_, gpu_); }

  std::vector<StepReport> steps() const override {
    std::vector<StepReport> steps;
    for_each_action(block_, [&](const Action& action) {
      const Node& node = *action.node;
      if (action.segment) {
        std::ranges::move(action.segment->program->steps(), std::back_inserter(steps));
      } else if (is_interpreted_step(action)) {
        steps.push_back({node.source,
                         {std::string(node.op.name())},
                         "interpreted",
                         node.types.empty() ? node.inputs.front().type() : node.types.front()});
      }
    });
    return steps;
  }

  /// Segments whose sizes the data decides are left out.
  size_t arena_bytes(const Bindings& bindings) const override {
    size_t bytes = 0;
    for_each_action(block_, [&](const Action& action) {
      if (!action.segment || !std::ranges::all_of(action.segment->typical,
                                                  [&](const auto& size) { return bindings.contains(size.first); }))
        return;
      bytes += action.segment->program->arena_bytes(bindings);
    });
    return bytes;
  }

  /// Each segment finds its own records among them all.
  std::string tuning() const override {
    std::string all;
    for_each_action(block_, [&](const Action& action) {
      if (action.segment) all += action.segment->program->tuning();
    });
    return all;
  }

  const Block& block() const { return block_; }

 private:
  Graph graph_;
  Block block_;
  std::optional<int> gpu_;
};

}  // namespace

std::unique_ptr<Program> compile(const Graph& graph, const CompileOptions& options, bool on_gpu) {
  if ((on_gpu || options.precision != Precision::fp32) && has_block_weights(graph))
    return compile(expand_block_weights(graph), options, on_gpu);
  if (has_only_kernels(graph)) return (on_gpu ? cuda::compile : cpu::compile)(graph, options);
  return std::make_unique<FlowProgram>(graph, options, on_gpu);
}

const Block* block_of(const Program& program) {
  const auto* interpreted = dynamic_cast<const FlowProgram*>(&program);
  return interpreted ? &interpreted->block() : nullptr;
}

bool has_state(const Graph& graph) {
  return std::ranges::any_of(graph.nodes(), [](const std::unique_ptr<const Node>& node) {
    return node->op.is<WriteState>() ||
           std::ranges::any_of(regions_of(node->op), [](const Region& region) { return has_state(*region); });
  });
}

}  // namespace ingot::flow
