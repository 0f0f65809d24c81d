// Generates kernels from gemm_hopper.cuh.
#include <algorithm>
#include <array>
#include <bit>

#include "backend/cuda/codegen/gemm.hpp"
#include "ops/window.hpp"

namespace ingot::cuda {
namespace {

constexpr int64_t shared_bytes_per_multiprocessor = int64_t{228} * 1024;
constexpr int64_t shared_bytes_reserved_per_block = 1024;
constexpr int64_t barrier_bytes_per_stage = 16;
constexpr int64_t max_stages = 12;
constexpr int64_t max_cluster = 8;

struct Tile {
  int64_t rows;
  int64_t columns;
  int64_t warp_groups;
  int64_t resident;  ///< Blocks that fit on one multiprocessor, so that one's epilogue overlaps another's products.
  int64_t split = 1;
};

/// The left operand as the copy engine walks it. A 1D convolution is a 2D one of height 1.
struct Left {
  int64_t channels = 0;
  std::optional<Window> window = {};
  Shape image = {};  ///< [batch, height, width], with a window.

  int64_t taps() const { return window ? element_count(window->kernel) : 1; }
  Dim upper_corner(size_t axis) const { return window->pad_after(axis, image[axis + 1]) - (window->span(axis) - 1); }
};

bool within(const Dim& value, int64_t low, int64_t high) {
  return value.bounds().low >= low && value.bounds().high <= high;
}

std::optional<Left> windowed_left(const Conv& conv, const Shape& input) {
  Left left{input.back().constant().value_or(0), conv.window, {input.begin(), input.end() - 1}};
  Window& window = *left.window;
  if (conv.groups > 1 || window.rank() > 2 || element_count(conv.spacing) > 1) return std::nullopt;
  if (window.rank() == 1) {
    window = {{1, window.kernel[0]},
              {1, window.strides[0]},
              {1, window.dilations[0]},
              {0, window.pads[0]},
              {1, window.output[0]}};
    left.image.insert(left.image.begin() + 1, 1);
  }
  if (left.taps() == 1 && element_count(window.strides) == 1 && window.pads == Shape{0, 0} &&
      window.output == Shape{left.image[1], left.image[2]}) {
    return Left{left.channels};
  }
  for (size_t axis = 0; axis < 2; ++axis) {
    // The limits of the descriptor's fields; and it cannot describe an empty image, whose padding alone has outputs.
    const Dim& size = left.image[axis + 1];
    const bool fits = window.strides[axis] <= 8 && window.span(axis) <= 128 && within(window.pads[axis], -127, 127) &&
                      within(left.upper_corner(axis), -128, 127) &&
                      (provably_non_negative(size - 1) ||
                       provably_non_negative(window.span(axis) - 1 - window.pads[axis] - window.pad_after(axis, size)));
    if (!fits) return std::nullopt;
  }
  return left;
}

std::optional<Left> left_of(const Gemm& gemm) {
  const Shape& input = gemm.anchor->inputs[0].shape();
  std::optional<Left> left;
  if (const auto* conv = gemm.anchor->op.as<Conv>()) {
    left = windowed_left(*conv, input);
  } else if (element_count(input) == gemm.sizes.batch * gemm.sizes.rows * gemm.sizes.depth) {
    left = Left{gemm.sizes.depth.constant().value_or(0)};
  }
  return left && left->channels > 0 && left->channels * gemm.element_bytes() % 16 == 0 ? left : std::nullopt;
}

/// How a tile's depth and shared memory are laid out.
struct Pipeline {
  Pipeline(const Gemm& gemm, const Left& left, const Tile& tile) {
    const int64_t tap_bytes = left.channels * gemm.element_bytes();
    row_bytes = tap_bytes <= 32 ? 32 : 64 << (tap_bytes > 64 ? 1 : 0);
    depth_blocks = left.taps() * ceil_div(tap_bytes, row_bytes).value();
    const int64_t shares = tile.rows * tile.columns / (32 * 8);
    inbox_bytes = tile.split > 1 ? ceil_div(shares, tile.split).value() * tile.split * 32 * 8 * 4 : 0;
    const int64_t stage_bytes = (tile.rows + tile.columns) * row_bytes + barrier_bytes_per_stage;
    const int64_t room =
        shared_bytes_per_multiprocessor / tile.resident - shared_bytes_reserved_per_block - inbox_bytes;
    const int64_t rounds =
        ceil_div(gemm.typical(gemm.tiles(tile.rows, tile.columns)), gemm.problem.target.multiprocessors * tile.resident)
            .value();
    const int64_t useful = ceil_div(depth_blocks, tile.split).value() * rounds;
    stages = std::min({room / stage_bytes, std::max<int64_t>(useful, 2), max_stages});
    shared_bytes = stages * stage_bytes + inbox_bytes;
  }

  int64_t row_bytes, depth_blocks, inbox_bytes, stages, shared_bytes;
};

/// Inline assembly must list every register, so this one function cannot be a template.
void write_wgmma(SourceWriter& out, const Gemm& gemm, int64_t columns) {
  const int64_t count = columns / 2;
  const Ints sums = first_integers(count);
  const bool is_half = gemm.math_is(Math::fp16);
  out.open("static __forceinline__ void wgmma(float* sums, unsigned long long left, unsigned long long right)");
  out.line(R"(asm volatile("wgmma.mma_async.sync.aligned.m64n{}{} {{%{}}}, %{}, %{}, {};")", columns,
           is_half ? "k16.f32.f16.f16" : "k8.f32.tf32.tf32", fmt::join(sums, ", %"), count, count + 1,
           is_half ? "1, 1, 1, 0, 0" : "1, 1, 1");
  out.line(R"(    : "+f"(sums[{}]) : "l"(left), "l"(right));)", fmt::join(sums, R"(]), "+f"(sums[)"));
  out.close();
}

void write_window(SourceWriter& out, const Left& left) {
  const Window window = left.window.value_or(Window{{1, 1}, {1, 1}, {1, 1}, {0, 0}, {1, 1}});
  write_constants(out, {{"kChannels", left.channels},
                        {"kWindowed", left.window.has_value()},
                        {"kTaps", left.taps()},
                        {"kTapsAcross", window.kernel[1]},
                        {"kDilationX", window.dilations[1]},
                        {"kDilationY", window.dilations[0]}});
  const Dim row = Dim::symbol("_row");
  const Dim line = row / window.output[1];
  out.open("static int3 window_of(const Args& args, int _row)");
  const std::array corner = {out.integer(row % window.output[1] * window.strides[1] - window.pads[1]),
                             out.integer(line % window.output[0] * window.strides[0] - window.pads[0]),
                             out.integer(line / window.output[0])};
  out.line("return make_int3({});", fmt::join(corner, ", "));
  out.close();
}

TensorMapSpec left_map(const Gemm& gemm, const Left& left, TensorMapSpec map) {
  map.sizes = {left.channels, gemm.sizes.rows, gemm.sizes.batch};
  if (const auto& window = left.window) {
    map.sizes = {left.channels, left.image[2], left.image[1], left.image[0]};
    map.lower_corner = {-window->pads[1], -window->pads[0]};
    map.upper_corner = {left.upper_corner(1), left.upper_corner(0)};
    map.strides = {window->strides[1], window->strides[0]};
  }
  return map;
}

Tactic write_tactic(const Gemm& gemm, const Left& left, const Tile& tile) {
  const Pipeline pipeline(gemm, left, tile);
  GemmOperands operands(gemm);
  const size_t right_slot = operands.packed_right();
  const size_t left_slot = operands.dense_left();
  const Dim tiles = gemm.tiles(tile.rows, tile.columns);

  SourceWriter out(operands.slots());
  open_gemm_struct(out, gemm, tile.rows, tile.columns, tile.split);
  write_constants(out, {{"kWarpGroups", tile.warp_groups},
                        {"kRowBytes", pipeline.row_bytes},
                        {"kStages", pipeline.stages},
                        {"kInboxBytes", pipeline.inbox_bytes},
                        {"kConstantRight", out.slot(right_slot).is_constant}});
  write_size_function(out, "tiles", tiles);
  write_window(out, left);
  write_wgmma(out, gemm, tile.columns);
  out.close(";");
  out.open_entry(tile.warp_groups * 128 + 32, tile.resident, tile.split);
  out.line("HopperGemm<G>::run(args);");
  out.close();

  const int64_t box = pipeline.row_bytes / gemm.element_bytes();
  const Math math = gemm.problem.math;
  const Dim blocks =
      tile.split > 1 ? tiles * tile.split : min(tiles, gemm.problem.target.multiprocessors * tile.resident);
  Kernel kernel = std::move(out).finish(
      "gemm_hopper.cuh", blocks,
      {left_map(gemm, left, {left_slot, math, {}, box, tile.rows}),
       {right_slot, math, {gemm.stored_depth(), gemm.padded_columns(), gemm.sizes.batch}, box, tile.columns}});
  kernel.shared_bytes = pipeline.shared_bytes;

  return std::move(operands).finish({std::move(kernel)});
}

/// Large tiles move the fewest bytes, but only while there are enough of them to go round.
bool is_promising(const Gemm& gemm, const Tile& tile) {
  const int64_t multiprocessors = gemm.problem.target.multiprocessors;
  const int64_t columns = gemm.typical(gemm.padded_columns());
  const int64_t covered = ceil_div(columns, tile.columns).value() * tile.columns;
  const int64_t count = gemm.typical(gemm.tiles(tile.rows, tile.columns));
  const int64_t area = tile.rows * tile.columns;
  if (tile.rows < 64) return gemm.typical(gemm.sizes.rows) <= tile.rows;
  if (covered * 4 > columns * 5 || (tile.rows > 64 && gemm.typical(gemm.sizes.rows) <= tile.rows / 2)) return false;
  if (tile.columns % 64 != 0 && tile.columns > 32 && columns % 64 == 0 && columns % 128 != 64) return false;
  if (count > 4 * multiprocessors && tile.columns < std::min<int64_t>(columns, 128) &&
      columns % (tile.columns * 2) == 0) {
    return tile.columns == 64 && tile.rows > 64;
  }
  return area <= int64_t{64} * 64 || count * (area <= int64_t{128} * 64 ? 16 : 2) >= multiprocessors;
}

}  // namespace

std::vector<Candidate> hopper_gemm_candidates(const Gemm& gemm) {
  constexpr auto tiles = std::to_array<Tile>({{16, 64, 1, 2},
                                              {64, 32, 1, 3},
                                              {64, 256, 1, 2},
                                              {128, 160, 2, 1},
                                              {64, 64, 1, 2},
                                              {64, 64, 1, 4},
                                              {64, 96, 1, 3},
                                              {64, 128, 1, 2},
                                              {64, 160, 1, 2},
                                              {128, 32, 2, 3},
                                              {128, 64, 2, 2},
                                              {128, 96, 2, 2},
                                              {128, 128, 2, 2},
                                              {128, 128, 1, 2},
                                              {256, 64, 2, 2},
                                              {128, 256, 2, 1},
                                              {256, 128, 2, 1}});
  const auto left = gemm.problem.target.architecture == 90 && !gemm.math_is(Math::fp32) ? left_of(gemm) : std::nullopt;
  if (!left) return {};
  const int64_t multiprocessors = gemm.problem.target.multiprocessors;
  std::vector<Candidate> candidates;
  const auto add = [&](const Tile& tile) {
    const int64_t stages = Pipeline(gemm, *left, tile).stages;
    if (stages < 2) return;
    const std::string name = format("wgmma {}x{} groups {} stages {}x{}{}", tile.rows, tile.columns, tile.warp_groups,
                                    stages, tile.resident, tile.split > 1 ? format(" split {}", tile.split) : "");
    candidates.push_back({name, [gemm, left = *left, tile] { return write_tactic(gemm, left, tile); }});
  };
  for (Tile tile : tiles) {
    const int64_t count = gemm.typical(gemm.tiles(tile.rows, tile.columns));
    if (!is_promising(gemm, tile) || (tile.resident > 3 && count <= 2 * multiprocessors)) continue;
    add(tile);
    // Too few tiles leave the GPU idle, unless a cluster of blocks shares each one's depth.
    const int64_t most = std::min({multiprocessors / count, Pipeline(gemm, *left, tile).depth_blocks / 3, max_cluster});
    if (most < 2 || tile.rows > 64 * tile.warp_groups) continue;
    tile.resident = 2;
    for (tile.split = most; tile.split > 1 && tile.split * 4 > most;
         tile.split = static_cast<int64_t>(std::bit_floor(tile.split - 1ULL)))
      add(tile);
  }
  return candidates;
}

}  // namespace ingot::cuda
