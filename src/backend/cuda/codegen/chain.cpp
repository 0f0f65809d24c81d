// Generates kernels from chain_hopper.cuh.
#include <algorithm>
#include <array>

#include "backend/cuda/codegen/groups.hpp"
#include "backend/cuda/codegen/hopper.hpp"

namespace ingot::cuda {
namespace {

constexpr int64_t widest_result = 256;
constexpr int64_t working_registers = 40;

struct Chain {
  Chain(const Problem& first_step, const Problem& second_step, const Bindings& profile)
      : first(first_step, profile), second(second_step, profile), left(tiled_left(first).value()) {
    first.run = 16 / second.element_bytes();
    second.run = longest_run(second, rounded_up(second.sizes.columns, 32).value());
  }

  int64_t result_columns() const { return second.padded_columns().value(); }

  Gemm first, second;
  TiledLeft left;
};

/// One way to run a chain, with the stages that fit.
struct Plan {
  Plan(const Chain& chain, Crew chosen, int64_t chunk_columns)
      : crew(chosen),
        rows(crew.warp_groups * 64),
        columns(chunk_columns),
        chunks(ceil_div(chain.first.sizes.columns, columns).value()),
        chunk_bytes(columns * chain.second.element_bytes()),
        spare_registers(crew.registers() - (columns + chain.result_columns()) / 2 - chunk_bytes / 8 -
                        working_registers) {
    const int64_t blocks = chain.left.depth_blocks();
    const std::array bytes = {rows * chain.left.row_bytes(), columns * chain.left.row_bytes(),
                              chain.result_columns() * chunk_bytes};
    const std::array most = {std::max<int64_t>(2 * blocks, 4), std::clamp<int64_t>(3 * blocks, 4, 8), int64_t{3}};
    stages = {chunks > 1 ? blocks : 2, 2, 1};
    for (size_t i = 0; i < stages.size(); ++i) shared_bytes += stages[i] * (bytes[i] + barrier_bytes_per_stage);
    for (int64_t round = 0; round < 8; ++round) {
      for (size_t i = stages.size(); i-- > 0;) {
        const int64_t grown = shared_bytes + bytes[i] + barrier_bytes_per_stage;
        // The first product uses several stages for each one of the second.
        const bool is_due = i < 2 || round % 4 == 0;
        if (is_due && stages[i] < most[i] && grown <= crew.shared_bytes()) ++stages[i], shared_bytes = grown;
      }
    }
  }

  bool fits() const { return spare_registers >= 0 && shared_bytes <= crew.shared_bytes(); }

  Crew crew;
  int64_t rows, columns, chunks, chunk_bytes, spare_registers;
  std::array<int64_t, 3> stages{};  ///< Of the left operand, the first weights and the second.
  int64_t shared_bytes = 0;
};

Tactics write_tactics(const Chain& chain, const Plan& plan) {
  const auto& [first, second, left] = chain;
  Operands first_operands(first.problem, first.profile);
  Operands second_operands(second.problem, second.profile);
  const size_t first_weights = add_right(first_operands, first);
  const size_t left_slot = add_left(first_operands, first, left);
  const size_t second_weights =
      add_right(second_operands, second, {second.padded_columns(), second.stored_depth(), {}, true});
  const bool is_stored = !feeds_only(first.problem, second.problem);
  const int64_t second_row_bytes = std::min<int64_t>(plan.chunk_bytes, 128);

  SourceWriter out({});
  out.begin_step(first_operands.slots(), 1, !is_stored);
  open_gemm_struct(out, "First", first, plan.rows, plan.columns, {plan.spare_registers, 2, plan.columns / 4});
  write_constants(out, {{"kChunks", plan.chunks},
                        {"kIsStored", is_stored},
                        {"kSharesRegisters", plan.crew.shares_registers()},
                        {"kLeftStages", plan.stages[0]},
                        {"kStages", plan.stages[1]}});
  write_depth_blocks(out, first, left, plan.columns);

  out.close(";");
  out.begin_step(second_operands.slots(), 0, false);
  open_gemm_struct(out, "Second", second, plan.rows, chain.result_columns(),
                   {plan.spare_registers - plan.columns / 2, 2, chain.result_columns() / 4});
  write_constants(out, {{"kRowBytes", second_row_bytes}, {"kStages", plan.stages[2]}});
  write_wgmma(out, "wgmma", {second.left_element, chain.result_columns(), true});
  out.close(";");
  out.write_entry("HopperChain<First, Second>::run(args)", plan.crew.threads(), plan.crew.resident);

  const Dim blocks =
      min(ceil_div(first.sizes.rows, plan.rows), first.problem.target.multiprocessors * plan.crew.resident);
  Kernel kernel =
      std::move(out).finish("chain_hopper.cuh", blocks,
                            {left_map(first, left, {left_slot, 1}, plan.rows),
                             right_map(first, {first_weights, 1}, left.row_bytes(), plan.columns),
                             right_map(second, {second_weights}, second_row_bytes, chain.result_columns())});
  kernel.shared_bytes = plan.shared_bytes;
  return {std::move(first_operands).finish(), std::move(second_operands).finish({std::move(kernel)})};
}

}  // namespace

bool is_chain(const Problem& first_step, const Problem& second_step) {
  if (!runs_as_gemm(first_step) || !runs_as_gemm(second_step) || !feeds(first_step, second_step)) return false;
  const Gemm first(first_step, {});
  const Gemm second(second_step, {});
  return first.has_constant_weights() && second.has_constant_weights() && tiled_left(first) && tiled_left(second) &&
         second.is_pointwise() && second.dense_left() && second.element_bytes() <= 2 &&
         second.sizes.columns.value() <= widest_result;
}

std::vector<Candidate> chain_candidates(const Problem& first, const Problem& second, const Bindings& profile) {
  constexpr auto crews = std::to_array<Crew>({{1, 2}, {2, 1}});
  /// A few blocks can stream this many weights in the time that a launch takes.
  constexpr int64_t few_weights = int64_t{64} * 1024;
  const Chain chain(first, second, profile);
  const int64_t width = chain.first.sizes.columns.value();
  const int64_t weights = (chain.first.sizes.depth.value() + chain.result_columns()) * width;
  std::vector<Candidate> candidates;
  for (const Crew& crew : crews) {
    for (const int64_t columns : {64, 128}) {
      const Plan plan(chain, crew, columns);
      const int64_t tiles = chain.first.typical(ceil_div(chain.first.sizes.rows, plan.rows));
      const bool fills_gpu = tiles * 3 >= first.target.multiprocessors * 2;
      const bool is_small = weights <= few_weights && plan.rows == 64;
      if (!plan.fits() || (columns > 64 && width <= 64) || !(fills_gpu || is_small)) continue;
      candidates.push_back(
          {format("wgmma chain {}x{} stages {}x{}", plan.rows, columns, fmt::join(plan.stages, "+"), crew.resident),
           [chain, plan] { return write_tactics(chain, plan); }});
    }
  }
  return candidates;
}

}  // namespace ingot::cuda
