#include "backend/cuda/prepare.hpp"

#include <algorithm>

#include "backend/common/narrowing.hpp"
#include "backend/cuda/rewrites.hpp"
#include "ops/movement.hpp"
#include "passes/fuse.hpp"

namespace ingot::cuda {
namespace {

/// Before sm_80, tensor cores round only to float16.
Precision math_for(Precision rounding, const Target& target) {
  return target.architecture >= 80 || rounding == Precision::fp16 ? rounding : Precision::fp32;
}

/// A thread that gathers a vector computes one index for it.
bool reads_once(const Node& node, size_t index) { return index == 0 ? is_stem(node) : node.op.is<Gather>(); }

bool is_quantized(const Graph& graph) {
  return std::ranges::any_of(
      graph.nodes(), [](const auto& node) { return runs_as_gemm(*node) && size_of(node->inputs[1].dtype()) == 1; });
}

std::vector<size_t> count_readers(const Schedule& schedule) {
  std::vector<size_t> readers;
  for (const Buffer& buffer : schedule.buffers) readers.push_back(buffer.kind == Buffer::Kind::output ? 1 : 0);
  for (const Step& step : schedule.steps) {
    for (const BufferId input : step.inputs) ++readers[input];
  }
  return readers;
}

}  // namespace

Prepared prepare(const Graph& graph, const CompileOptions& options, const Target& target) {
  const FusionPolicy policy{.reads_through = [](const Node& /*anchor*/, size_t /*index*/) { return true; },
                            .passes_scales = is_quantized(graph),
                            .concat_takes_epilogue = true,
                            .reads_once = reads_once};
  Schedule schedule = make_schedule(fuse(rewrite_for_gpu(graph), policy));
  const Narrowing narrowing = narrow_buffers(schedule, options);
  const std::vector<size_t> readers = count_readers(schedule);
  const auto slot_of = [&](BufferId id) {
    const Buffer& buffer = schedule.buffers[id];
    return Slot{buffer.dtype,   buffer.kind == Buffer::Kind::constant, narrowing.narrowed[id], id, readers[id],
                buffer.constant};
  };
  std::vector<Problem> problems;
  for (size_t i = 0; i < schedule.steps.size(); ++i) {
    const Step& step = schedule.steps[i];
    Problem& problem = problems.emplace_back(Problem{step.body, {}, math_for(narrowing.math[i], target), target});
    for (const BufferId input : step.inputs) problem.slots.push_back(slot_of(input));
    problem.slots.push_back(slot_of(step.output));
  }
  return {std::move(schedule), std::move(problems)};
}

}  // namespace ingot::cuda
