#include <algorithm>

#include "backend/cuda/codegen/gemm.hpp"
#include "backend/cuda/codegen/loop_kernel.hpp"
#include "backend/cuda/codegen/ordering.hpp"
#include "ops/matmul.hpp"
#include "ops/ordering_ops.hpp"
#include "ops/window.hpp"
#include "passes/fuse.hpp"

namespace ingot::cuda {
namespace {

std::vector<Candidate> gemm_candidates(const Gemm& gemm) {
  std::vector<Candidate> candidates = portable_gemm_candidates(gemm);
  const std::vector<Candidate> hopper = hopper_gemm_candidates(gemm);
  // Gathering can only beat the copy engine where that needs a copy first.
  if (!hopper.empty() && has_dense_left(gemm)) candidates.resize(1);
  candidates.insert(candidates.end(), hopper.begin(), hopper.end());
  return candidates;
}

std::vector<Candidate> loop_candidates(const Problem& problem, const Bindings& profile) {
  const auto loops = loop::lower(*problem.body);
  if (loops.size() > 1) {
    return {{"loops", [=] {
               return Tactic{
                   write_loop_kernels(*problem.body, problem.slots, problem.output_slot(), problem.target, profile)};
             }}};
  }
  const auto loop = std::make_shared<const loop::Loop>(merge_axes(loops.front()));
  std::vector<Candidate> candidates;
  for (const LoopSchedule& schedule :
       loop_schedules(*loop, problem.slots, problem.output_slot(), problem.target, profile)) {
    candidates.push_back({schedule.name(), [=] {
                            return Tactic{{write_loop_kernel(*loop, schedule, problem.slots, problem.output_slot())}};
                          }});
  }
  return candidates;
}

}  // namespace

bool runs_as_gemm(const Node& anchor) {
  const auto* conv = anchor.op.as<Conv>();
  const bool is_depthwise = conv && conv->groups > 1 && anchor.inputs[1].shape().back() == 1;
  const auto is_empty = [](Value operand) { return element_count(operand.shape()) == 0; };
  return (conv || anchor.op.is<MatMul>()) && anchor.result().dtype() == DType::f32 && !is_depthwise &&
         std::ranges::none_of(anchor.inputs, is_empty);
}

std::vector<Candidate> candidates_for(const Problem& problem, const Bindings& profile) {
  if (element_count(problem.body->outputs.front().shape()) == 0) return {{"empty", [] { return Tactic{}; }}};
  const Node* anchor = anchor_of(*problem.body);
  if (anchor && is_ordering_op(anchor->op)) return {{"ordering", [=] { return ordering_tactic(problem); }}};
  return anchor && runs_as_gemm(*anchor) ? gemm_candidates(Gemm(problem, profile)) : loop_candidates(problem, profile);
}

}  // namespace ingot::cuda
