// Generates kernels from stem.cuh.
#include <algorithm>
#include <array>

#include "backend/cuda/codegen/groups.hpp"
#include "backend/cuda/codegen/hopper.hpp"
#include "backend/cuda/codegen/image_tiles.hpp"
#include "passes/fuse.hpp"

namespace ingot::cuda {
namespace {

/// Of 32 bytes each. The weights of more would not fit in a warp's registers.
constexpr int64_t max_steps = 14;
constexpr int64_t few_steps = 4;
constexpr int64_t max_columns = 128;
constexpr int64_t max_shared_bytes = int64_t{64} * 1024;

/// Each row of the window is padded to whole steps.
int64_t padded_row_taps(const Gemm& gemm) {
  return rounded_up(ImageWindow(*gemm.anchor).window.kernel[1], 32 / (stem_channels * gemm.element_bytes())).value();
}

int64_t steps_of(const Gemm& gemm) {
  return ImageWindow(*gemm.anchor).window.kernel[0] * padded_row_taps(gemm) * stem_channels * gemm.element_bytes() / 32;
}

bool fits_stem_kernel(const Gemm& gemm) {
  return is_stem(*gemm.anchor) && gemm.has_constant_weights() && gemm.element_bytes() <= 2 &&
         steps_of(gemm) <= max_steps && gemm.sizes.columns.value() <= max_columns;
}

/// `tile` is of the pool's results, if there is one.
struct Plan {
  Gemm gemm;
  std::optional<Problem> pool;
  Extent2 tile;

  ImageWindow last_window() const { return ImageWindow(pool ? *anchor_of(*pool->body) : *gemm.anchor); }
  Extent2 convolved() const { return pool ? last_window().patch_under(tile) : tile; }
  Extent2 patch() const { return ImageWindow(*gemm.anchor).patch_under(convolved()); }
  int64_t columns() const { return gemm.padded_columns().value(); }
  /// With few steps, the weights fit in registers with room to spare.
  bool uses_wgmma() const { return gemm.problem.target.architecture == 90 && steps_of(gemm) > few_steps; }
  bool fetches_ahead() const { return uses_wgmma() || steps_of(gemm) <= few_steps; }
  int64_t column_warps() const { return uses_wgmma() ? 1 : columns() / 32; }
  int64_t row_warps() const { return std::max<int64_t>(4 / column_warps(), 1); }
  int64_t threads() const { return row_warps() * column_warps() * 32; }
  int64_t resident() const { return steps_of(gemm) <= few_steps ? 4 : columns() > 64 && uses_wgmma() ? 2 : 3; }
  int64_t shared_bytes() const {
    const int64_t kept = pool ? rounded_up(convolved().area(), 16 * row_warps()).value() : 1;
    const int64_t lines = patch().y + ImageWindow(*gemm.anchor).window.span(0);
    const int64_t weights = uses_wgmma() ? steps_of(gemm) * columns() * 32 : 16;
    return weights + kept * columns() * static_cast<int64_t>(size_of(gemm.problem.slots.back().dtype)) +
           lines * patch().x * stem_channels * gemm.element_bytes() + 16;
  }
};

/// A pixel of the image, with zeros for the channels that it lacks.
loop::Loop lower_pixel(const Gemm& gemm) {
  const Value image = gemm.anchor->inputs[0];
  const Shape& shape = image.shape();
  return loop::lower_read(
      *gemm.problem.body, image, {shape[0], shape[1], shape[2], stem_channels},
      [&](const Shape& at) { return loop::Place{at, {shape[3] - 1 - at[3], shape[1] - 1, shape[2] - 1}}; });
}

Tactics write_tactics(const Plan& plan) {
  const Gemm& gemm = plan.gemm;
  Operands operands(gemm.problem, gemm.profile);
  const size_t weights =
      add_right(operands, gemm,
                {plan.columns(), steps_of(gemm) * 32 / gemm.element_bytes(), {padded_row_taps(gemm), stem_channels}});
  SourceWriter out({});
  out.begin_step(operands.slots(), plan.pool ? 1 : 0, plan.pool.has_value());
  open_gemm_struct(out, "G", gemm, 16, plan.columns());
  ImageWindow(*gemm.anchor).write(out, plan.convolved());
  write_constants(out, {{"kRowWarps", plan.row_warps()},
                        {"kFetchesAhead", plan.fetches_ahead()},
                        {"kSharedBytes", plan.shared_bytes()}});
  write_buffer(out, "right", weights);
  if (plan.uses_wgmma()) write_wgmma(out, "wgmma", {gemm.left_element, plan.columns(), true});
  write_left_reader(out, lower_pixel(gemm), stem_channels, gemm.left_element);
  out.close(";");
  if (plan.pool) {
    out.begin_step(plan.pool->slots, 0, false);
    open_struct(out, "Pool");
    plan.last_window().write(out, plan.tile);
    write_epilogue(out, *plan.pool, lower_pixel_epilogue(*plan.pool->body), 8);
    out.close(";");
  }
  out.write_entry(
      format("Stem<G, {}, {}Products>::run(args)", plan.pool ? "Pool" : "Absent", plan.uses_wgmma() ? "Group" : "Warp"),
      plan.threads(), plan.resident());
  Kernel kernel = std::move(out).finish(
      "stem.cuh", min(plan.last_window().tiles(plan.tile), gemm.problem.target.multiprocessors * plan.resident()));
  kernel.shared_bytes = plan.shared_bytes();
  if (!plan.pool) return {std::move(operands).finish({std::move(kernel)})};
  return {std::move(operands).finish(), Tactic{{std::move(kernel)}}};
}

/// The three largest tiles that still give every multiprocessor work.
std::vector<Candidate> candidates_among(Plan plan, std::span<const Extent2> tiles) {
  std::vector<Candidate> candidates;
  for (size_t i = 0; i < tiles.size() && candidates.size() < 3; ++i) {
    plan.tile = tiles[i];
    const bool fills_gpu =
        plan.gemm.typical(plan.last_window().tiles(plan.tile)) * 2 >= plan.gemm.problem.target.multiprocessors;
    if (plan.shared_bytes() > (plan.uses_wgmma() ? Crew{1, plan.resident()}.shared_bytes() : max_shared_bytes) ||
        plan.patch().x > plan.threads() || (!fills_gpu && i + 1 < tiles.size()))
      continue;
    candidates.push_back({format("{} stem {}x{}{}", plan.uses_wgmma() ? "wgmma" : "mma", plan.tile.y, plan.tile.x,
                                 plan.pool ? " pooled" : ""),
                          [plan] { return write_tactics(plan); }});
  }
  return candidates;
}

}  // namespace

bool is_stem(const Node& anchor) {
  const auto* conv = anchor.op.as<Conv>();
  return conv && conv->groups == 1 && conv->window.rank() == 2 && element_count(conv->spacing) == 1 &&
         anchor.inputs[1].shape().back().value() <= stem_channels;
}

std::vector<Candidate> stem_candidates(const Gemm& gemm) {
  constexpr auto tiles = std::to_array<Extent2>({{16, 16}, {8, 32}, {8, 16}, {4, 16}, {2, 16}});
  return fits_stem_kernel(gemm) ? candidates_among({gemm, {}, {}}, tiles) : std::vector<Candidate>();
}

bool is_pooled_stem(const Problem& convolution, const Problem& pool) {
  constexpr int first_with_packed_maximum = 80;
  if (!runs_as_gemm(convolution) || !feeds_only(convolution, pool)) return false;
  const Node& anchor = *anchor_of(*pool.body);
  const auto* op = anchor.op.as<Pool>();
  const DType stored = convolution.slots.back().dtype;
  const bool packs = stored == DType::f16 || stored == DType::bf16 || stored == DType::i8 || stored == DType::u8;
  if (!op || op->fn != Fn::max || !packs || pool.target.architecture < first_with_packed_maximum ||
      anchor.inputs[0].shape() != convolution.body->outputs.front().shape() ||
      !fits_stem_kernel(Gemm(convolution, {}))) {
    return false;
  }
  return op->window.always_meets(anchor.inputs[0].shape());
}

std::vector<Candidate> pooled_stem_candidates(const Problem& convolution, const Problem& pool,
                                              const Bindings& profile) {
  constexpr auto tiles = std::to_array<Extent2>({{7, 14}, {7, 8}, {4, 14}, {4, 7}, {3, 4}, {2, 4}});
  return candidates_among({Gemm(convolution, profile), pool, {}}, tiles);
}

}  // namespace ingot::cuda
