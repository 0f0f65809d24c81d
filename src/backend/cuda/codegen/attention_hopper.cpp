// Generates kernels from attention_hopper.cuh.
#include <algorithm>

#include "backend/cuda/codegen/attention.hpp"
#include "backend/cuda/codegen/hopper.hpp"

namespace ingot::cuda {
namespace {

constexpr int64_t working_registers = 40;
constexpr int64_t max_stages = 6;

struct Plan {
  Plan(const AttentionStep& step, Crew chosen, int64_t step_keys)
      : crew(chosen),
        rows(crew.warp_groups * 64),
        keys(step_keys),
        row_bytes(std::max(step.key_size(), step.value_size()) <= 32 ? 64 : 128) {
    const int64_t key_bytes = rounded_up(step.key_size() * 2, row_bytes).value();
    const int64_t value_bytes = rounded_up(step.value_size() * 2, row_bytes).value();
    const int64_t query_bytes = 2 * (rows * key_bytes + barrier_bytes_per_stage);
    const int64_t stage_bytes = keys * std::max(key_bytes, value_bytes) + barrier_bytes_per_stage;
    stages = std::min((crew.shared_bytes() - query_bytes) / stage_bytes, max_stages);
    shared_bytes = query_bytes + stages * stage_bytes;
    fits =
        stages >= 3 && keys / 2 + step.bias_rows() * keys / 4 + value_bytes / 4 + working_registers <= crew.registers();
  }

  Crew crew;
  int64_t rows, keys, row_bytes, stages, shared_bytes;
  bool fits;
};

/// A descriptor cannot describe an empty tensor, and the kernel reads none.
TensorMapSpec map_of(const WordRows& rows, DType element, int64_t row_bytes, int64_t tokens) {
  const auto at_least = [](Shape sizes, int64_t least) {
    for (Dim& size : sizes) size = max(size, least);
    return sizes;
  };
  return {.slot = {rows.slot},
          .element = element,
          .sizes = at_least(permuted(rows.shape, Ints{3, 1, 2, 0}), 1),
          .box_elements = row_bytes / 2,
          .box_rows = tokens,
          .offset = rows.offset,
          .pitches = at_least(permuted(rows.strides, Ints{1, 2, 0}), 8)};
}

Tactics write_tactic(const AttentionStep& step, const Plan& plan) {
  Operands operands(step.problem, step.profile);
  const auto [queries, keys, values] = step.add_operands(operands);
  SourceWriter out(operands.slots());
  step.open_struct_for(out, plan.rows);
  write_constants(out, {{"kStepKeys", plan.keys},
                        {"kRowBytes", plan.row_bytes},
                        {"kStages", plan.stages},
                        {"kSharesRegisters", plan.crew.shares_registers()}});
  write_wgmma(out, "multiply_keys", {step.element, plan.keys});
  write_wgmma(out, "multiply_values", {step.element, plan.row_bytes / 2, true, true});
  out.close(";");
  out.write_entry("HopperAttention<G>::run(args)", plan.crew.threads(), plan.crew.resident);
  Kernel kernel = std::move(out).finish(
      "attention_hopper.cuh", min(step.tiles(plan.rows), step.problem.target.multiprocessors * plan.crew.resident),
      {map_of(queries, step.element, plan.row_bytes, plan.rows), map_of(keys, step.element, plan.row_bytes, plan.keys),
       map_of(values, step.element, plan.row_bytes, plan.keys)});
  kernel.shared_bytes = plan.shared_bytes;
  return {std::move(operands).finish({std::move(kernel)})};
}

}  // namespace

std::vector<Candidate> hopper_attention_candidates(const AttentionStep& step) {
  constexpr auto crews = std::to_array<Crew>({{1, 2}, {1, 3}, {2, 1}, {3, 1}});
  constexpr int64_t most_keys = 208;
  const int64_t queries = typical(step.queries(), step.profile);
  const int64_t keys = typical(step.keys(), step.profile);
  if (step.problem.target.architecture != 90 || step.element == DType::f32 || queries <= 16) return {};
  std::vector<Candidate> candidates;
  for (const Crew& crew : crews) {
    const int64_t rows = crew.warp_groups * 64;
    const bool wastes_rows = rounded_up(queries, rows).value() * 10 > rounded_up(queries, 64).value() * 11;
    const bool needs_many = crew.warp_groups * crew.resident > 2;
    if (wastes_rows || (needs_many && typical(step.tiles(64), step.profile) <= 2 * step.problem.target.multiprocessors))
      continue;
    // The fewest equal steps that fit. Sizes that were not tuned for still get steps of some length.
    for (int64_t steps = ceil_div(keys, most_keys).value();; ++steps) {
      const Plan plan(step, crew, std::max<int64_t>(rounded_up(ceil_div(keys, steps), 16).value(), 32));
      if (plan.fits) {
        candidates.push_back(
            {format("wgmma attention {} rows, {} keys, stages {}x{}", rows, plan.keys, plan.stages, crew.resident),
             [step, plan] { return write_tactic(step, plan); }});
      }
      if (plan.fits || plan.keys == 32) break;
    }
  }
  return candidates;
}

}  // namespace ingot::cuda
