// Generates kernels from depthwise_block.cuh.
#include <algorithm>
#include <array>

#include "backend/cuda/codegen/groups.hpp"
#include "backend/cuda/codegen/image_tiles.hpp"
#include "passes/fuse.hpp"

namespace ingot::cuda {
namespace {

constexpr int64_t max_taps = 25;
constexpr int64_t max_narrow_channels = 256;
/// For the projection's sums, in each thread.
constexpr int64_t max_sums = 96;
/// What every GPU from sm_80 gives a block.
constexpr int64_t max_shared_bytes = int64_t{99} * 1024;

bool is_depthwise(const Problem& step) {
  const Node* anchor = anchor_of(*step.body);
  const auto* conv = anchor ? anchor->op.as<Conv>() : nullptr;
  if (!conv || conv->window.rank() != 2 || element_count(conv->spacing) > 1 || anchor->inputs[0].dtype() != DType::f32)
    return false;
  const auto input = input_slot(step, anchor->inputs[0]);
  const DType element = element_for(step.math);
  return anchor->inputs[0].shape().back() == conv->groups && anchor->result().shape().back() == conv->groups &&
         conv->groups % 8 == 0 && element_count(conv->window.kernel) <= max_taps && element != DType::f32 && input &&
         step.slots[*input].dtype == element && step.slots.back().dtype == element &&
         is_constant_input(step, anchor->inputs[1]) && step.target.architecture >= 80;
}

bool is_pointwise(const Problem& step, const Problem& depthwise) {
  if (!runs_as_gemm(step)) return false;
  const Gemm gemm(step, {});
  return gemm.is_pointwise() && gemm.has_constant_weights() && gemm.dense_left() &&
         gemm.element == element_for(depthwise.math) && gemm.sizes.depth.divisible_by(8) &&
         std::min(gemm.sizes.depth.value(), gemm.sizes.columns.value()) <= max_narrow_channels;
}

struct Block {
  Block(std::span<const Problem> group, Bindings sizes)
      : profile(std::move(sizes)), depthwise(group[is_depthwise(group[0]) ? 0 : 1]), taps(*anchor_of(*depthwise.body)) {
    if (!is_depthwise(group.front())) expand.emplace(group.front(), profile);
    if (!is_depthwise(group.back())) project.emplace(group.back(), profile);
  }

  int64_t channels() const { return taps.input.back().value(); }
  int64_t input_channels() const { return expand ? expand->sizes.depth.value() : 0; }
  int64_t output_columns() const { return project ? project->padded_columns().value() : 1; }

  Bindings profile;
  Problem depthwise;
  ImageWindow taps;
  std::optional<Gemm> expand, project;
};

struct Plan {
  Extent2 tile;
  int64_t chunk;  ///< Channels at a time.
  int64_t warps;
  int64_t block_chunks = 0;
};

int64_t chunks_of(const Block& block, const Plan& plan) { return ceil_div(block.channels(), plan.chunk).value(); }
Dim blocks_of(const Block& block, const Plan& plan) {
  return block.taps.tiles(plan.tile) * ceil_div(chunks_of(block, plan), plan.block_chunks);
}

int64_t patch_places(const Block& block, const Plan& plan) {
  const Extent2 patch = block.taps.patch_under(plan.tile);
  return rounded_up(patch.y * rounded_up(patch.x, block.taps.window.strides[1]), 16).value();
}

int64_t shared_bytes_of(const Block& block, const Plan& plan) {
  const int64_t places = patch_places(block, plan);
  const int64_t input_pitch = rounded_up(block.input_channels(), 16).value() / 8 + 1;
  return 16 *
         ((places + block.output_columns()) * (plan.chunk / 8 + 1) +
          plan.chunk * ceil_div(block.taps.taps(), 8).value() + (block.expand ? places + plan.chunk : 2) * input_pitch);
}

Tactics write_tactics(const Block& block, const Plan& plan) {
  const int64_t padded_channels = chunks_of(block, plan) * plan.chunk;
  const size_t depthwise_back = block.project ? 1 : 0;
  const Node& anchor = *anchor_of(*block.depthwise.body);
  std::vector<Operands> operands;
  SourceWriter out({});
  std::string input;
  if (const auto& expand = block.expand) {
    Operands& own = operands.emplace_back(expand->problem, block.profile);
    const size_t weights = add_right(own, *expand, {padded_channels, rounded_up(block.input_channels(), 16)});
    out.begin_step(own.slots(), depthwise_back + 1, true);
    open_gemm_struct(out, "Expand", *expand, 16, 32, {24, max_extent, 8});
    write_buffer(out, "right", weights);
    input = out.buffer(expand->dense_left().value());
    out.close(";");
  }

  const DType element = element_for(block.depthwise.math);
  const size_t filters = operands.emplace_back(block.depthwise, block.profile)
                             .arranged(anchor.inputs[1], element, [&](Builder& b, Value filter) {
                               const int64_t taps = block.taps.taps();
                               return b.pad(b.reshape(filter, {block.channels(), taps}), {0, 0},
                                            {padded_channels - block.channels(), rounded_up(taps, 8) - taps}, 0.0);
                             });
  out.begin_step(operands.back().slots(), depthwise_back, block.project.has_value());
  if (!block.expand) input = out.buffer(input_slot(block.depthwise, anchor.inputs[0]).value());
  open_struct(out, "G");
  out.line("using Element = {};", type_name(element));
  out.line("static const void* input(const Args& args) {{ return {}; }}", input);
  write_buffer(out, "right", filters);
  block.taps.write(out, plan.tile);
  write_constants(out, {{"kWarps", plan.warps},
                        {"kChunkChannels", plan.chunk},
                        {"kBlockChunks", plan.block_chunks},
                        {"kChannels", block.channels()},
                        {"kInputChannels", block.input_channels()},
                        {"kOutputColumns", block.output_columns()},
                        {"kSharedBytes", shared_bytes_of(block, plan)}});
  write_epilogue(out, block.depthwise, lower_pixel_epilogue(*block.depthwise.body), 2,
                 {16, max_extent, plan.chunk / 4});
  out.close(";");

  if (const auto& project = block.project) {
    Operands& own = operands.emplace_back(project->problem, block.profile);
    const size_t weights = add_right(own, *project, {block.output_columns(), padded_channels});
    out.begin_step(own.slots(), 0, false);
    open_gemm_struct(out, "Project", *project, 16, block.output_columns());
    write_buffer(out, "right", weights);
    out.close(";");
  }
  out.write_entry(format("DepthwiseBlock<{}, G, {}>::run(args)", block.expand ? "Expand" : "Absent",
                         block.project ? "Project" : "Absent"),
                  plan.warps * 32);
  Kernel kernel = std::move(out).finish("depthwise_block.cuh", blocks_of(block, plan));
  kernel.shared_bytes = shared_bytes_of(block, plan);
  Tactics tactics;
  for (Operands& own : operands) tactics.push_back(std::move(own).finish());
  tactics.back().kernels.push_back(std::move(kernel));
  return tactics;
}

/// In turns of a warp over 16 pixels and 32 channels: the larger of one block's, and a multiprocessor's share of all.
int64_t cost_of(const Block& block, const Plan& plan) {
  constexpr int64_t warps_in_flight = 12;
  constexpr int64_t start_up = 3;
  const int64_t turns = (patch_places(block, plan) + 3 * plan.tile.area()) / 16 * (plan.chunk / 32) * plan.block_chunks;
  const int64_t blocks = typical(blocks_of(block, plan), block.profile);
  const int64_t latency = turns / plan.warps + start_up + plan.block_chunks;
  return std::max(latency, blocks * latency * plan.warps / (block.depthwise.target.multiprocessors * warps_in_flight));
}

}  // namespace

bool is_depthwise_block(std::span<const Problem> group) {
  if (group.size() == 3)
    return is_depthwise(group[1]) && is_depthwise_block(group.first(2)) && is_depthwise_block(group.last(2));
  if (!feeds_only(group[0], group[1])) return false;
  return (is_depthwise(group[0]) && is_pointwise(group[1], group[0])) ||
         (is_depthwise(group[1]) && is_pointwise(group[0], group[1]));
}

std::vector<Candidate> depthwise_block_candidates(std::span<const Problem> group, const Bindings& profile) {
  constexpr auto shapes = std::to_array<Plan>({{{16, 16}, 32, 8},
                                               {{8, 16}, 32, 4},
                                               {{8, 16}, 32, 8},
                                               {{8, 16}, 64, 8},
                                               {{8, 8}, 32, 4},
                                               {{8, 8}, 64, 4},
                                               {{8, 8}, 64, 8},
                                               {{4, 8}, 64, 4},
                                               {{4, 4}, 32, 4},
                                               {{4, 4}, 64, 4}});
  constexpr size_t most_timed = 3;
  const Block block(group, profile);
  std::vector<Plan> plans;
  for (Plan plan : shapes) {
    const int64_t tiles = typical(block.taps.tiles(plan.tile), profile);
    const int64_t parts = block.project ? 1 : ceil_div(4 * block.depthwise.target.multiprocessors, tiles).value();
    plan.block_chunks = ceil_div(chunks_of(block, plan), parts).value();
    const int64_t sums = ceil_div(plan.tile.area(), plan.warps * 16).value() * block.output_columns() / 2;
    const bool idles = block.project && plan.tile.area() < plan.warps * 16;
    // A block that projects takes every channel, so few tiles would leave most of the GPU idle for long.
    const bool starves = block.project && tiles * 2 < block.depthwise.target.multiprocessors && plan.block_chunks > 4;
    const bool is_oversized =
        plan.tile.area() > 16 &&
        plan.tile.area() * tiles >= 2 * typical(element_count(block.taps.output) / block.channels(), profile);
    if (sums <= max_sums && !starves && !is_oversized && !idles && shared_bytes_of(block, plan) <= max_shared_bytes)
      plans.push_back(plan);
  }
  std::ranges::stable_sort(plans, {}, [&](const Plan& plan) { return cost_of(block, plan); });
  std::vector<Candidate> candidates;
  for (const Plan& plan : std::span(plans).first(std::min(plans.size(), most_timed))) {
    candidates.push_back({format("mma depthwise block {}x{}x{} warps {} chunks {}", plan.tile.y, plan.tile.x,
                                 plan.chunk, plan.warps, plan.block_chunks),
                          [block, plan] { return write_tactics(block, plan); }});
  }
  return candidates;
}

}  // namespace ingot::cuda
