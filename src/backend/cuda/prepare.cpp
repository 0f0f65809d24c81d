#include "backend/cuda/prepare.hpp"

#include "backend/common/narrowing.hpp"
#include "backend/cuda/rewrites.hpp"
#include "passes/fuse.hpp"

namespace ingot::cuda {
namespace {

Math math_for(Precision rounding, const Target& target) {
  if (rounding == Precision::fp16) return Math::fp16;
  return rounding != Precision::fp32 && target.architecture >= 80 ? Math::tf32 : Math::fp32;
}

}  // namespace

Prepared prepare(const Graph& graph, const CompileOptions& options, const Target& target) {
  const FusionPolicy policy{[](const Node& /*anchor*/, size_t /*index*/) { return true; }};
  Schedule schedule = make_schedule(fuse(rewrite_for_gpu(graph), policy));
  const Narrowing narrowing = narrow_buffers(schedule, options);
  const auto slot_of = [&](BufferId id) {
    const Buffer& buffer = schedule.buffers[id];
    return Slot{buffer.dtype, buffer.kind == Buffer::Kind::constant, narrowing.narrowed[id]};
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
