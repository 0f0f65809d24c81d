#include <algorithm>

#include "backend/cuda/codegen/attention.hpp"
#include "backend/cuda/codegen/hopper.hpp"
#include "backend/cuda/codegen/loop_kernel.hpp"
#include "backend/cuda/codegen/ordering.hpp"
#include "ops/attention.hpp"
#include "ops/matmul.hpp"
#include "ops/ordering_ops.hpp"
#include "ops/window.hpp"
#include "passes/fuse.hpp"

namespace ingot::cuda {
namespace {

std::vector<Candidate> gemm_candidates(const Gemm& gemm) {
  std::vector<Candidate> candidates = portable_gemm_candidates(gemm);
  const std::vector<Candidate> hopper = hopper_gemm_candidates(gemm);
  const std::vector<Candidate> stem = stem_candidates(gemm);
  // Gathering can only beat the copy engine where that needs a copy first.
  if (!hopper.empty() && is_in_place(gemm, tiled_left(gemm).value())) candidates.resize(1);
  candidates.insert(candidates.end(), hopper.begin(), hopper.end());
  candidates.insert(candidates.end(), stem.begin(), stem.end());
  return candidates;
}

std::vector<Candidate> attention_candidates(const AttentionStep& step) {
  std::vector<Candidate> candidates = portable_attention_candidates(step);
  std::ranges::move(hopper_attention_candidates(step), std::back_inserter(candidates));
  return candidates;
}

std::vector<Candidate> loop_candidates(const Problem& problem, const Bindings& profile) {
  const auto loops = loop::lower(*problem.body);
  if (loops.size() > 1) {
    return {{"loops", [=] {
               return Tactics{Tactic{
                   write_loop_kernels(*problem.body, problem.slots, problem.output_slot(), problem.target, profile)}};
             }}};
  }
  const auto loop = std::make_shared<const loop::Loop>(merge_axes(loops.front()));
  std::vector<Candidate> candidates;
  for (const LoopSchedule& schedule :
       loop_schedules(*loop, problem.slots, problem.output_slot(), problem.target, profile)) {
    candidates.push_back(
        {schedule.name(),
         [=] { return Tactics{Tactic{{write_loop_kernel(*loop, schedule, problem.slots, problem.output_slot())}}}; }});
  }
  return candidates;
}

}  // namespace

bool runs_as_gemm(const Node& anchor) {
  const auto* conv = anchor.op.as<Conv>();
  const bool is_depthwise = conv && conv->groups > 1 && anchor.inputs[1].shape().back() == 1;
  const auto is_empty = [](Value operand) { return element_count(operand.shape()) == 0; };
  const auto* product = anchor.op.as<MatMul>();
  if (!conv && !product) return false;
  const bool widens = conv ? conv->widens : product->widens;
  return (widens || anchor.result().dtype() == DType::f32) && !is_depthwise &&
         std::ranges::none_of(anchor.inputs, is_empty);
}

bool runs_as_gemm(const Problem& problem) {
  const Node* anchor = anchor_of(*problem.body);
  return anchor && runs_as_gemm(*anchor);
}

std::vector<Candidate> candidates_for(const Problem& problem, const Bindings& profile) {
  if (element_count(problem.body->outputs.front().shape()) == 0) return {{"empty", [] { return Tactics(1); }}};
  const Node* anchor = anchor_of(*problem.body);
  if (anchor && is_ordering_op(anchor->op)) return {{"ordering", [=] { return Tactics{ordering_tactic(problem)}; }}};
  if (anchor && anchor->op.is<Attention>()) return attention_candidates({problem, profile});
  return runs_as_gemm(problem) ? gemm_candidates(Gemm(problem, profile)) : loop_candidates(problem, profile);
}

}  // namespace ingot::cuda
