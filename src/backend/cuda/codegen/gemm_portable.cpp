// Generates kernels from gemm_portable.cuh.
#include <algorithm>
#include <array>

#include "backend/cuda/codegen/gemm.hpp"
#include "backend/cuda/codegen/lanes.hpp"

namespace ingot::cuda {
namespace {

struct Tile {
  int64_t rows;
  int64_t columns;
  int64_t warps_across;
  int64_t split = 1;
};

/// Short depths are unrolled, which turns the arithmetic of a window's taps into constants.
constexpr int64_t max_unrolled_slices = 6;
constexpr int finishing_threads = 128;

void write_left_loader(SourceWriter& out, const Gemm& gemm) {
  const loop::Loop loop = loop::lower_gemm_left(*gemm.problem.body, gemm.padded_depth());
  const loop::Phase& phase = loop.phases.front();
  Lanes lanes = spread(spread(Lanes(1), loop.axes[0], "_batch", 1), loop.axes[1], "_row", 1);
  lanes = spread(lanes, loop.axes[2], "_chunk", 16 / gemm.element_bytes());
  out.open("static __forceinline__ void load_left(const Args& args, int _batch, int _row, int _chunk, float* values)");
  print_code(out, loop, phase.code, lanes);
  for (size_t i = 0; i < lanes.size(); ++i)
    out.line("values[{}] = {};", i, lanes[i].values.at(phase.store.value().value));
  out.close();

  bool is_narrow_already = true;
  bool depth_is_adjacent = true;
  for (const loop::Instruction& load : loop.code) {
    if (load.kind != loop::Instruction::Kind::load) continue;
    is_narrow_already = is_narrow_already && out.slot(load.buffer).dtype == DType::f16;
    depth_is_adjacent = depth_is_adjacent && lanes[1].resolve(load.position) - lanes[0].resolve(load.position) == 1;
  }
  write_constants(out, {{"kNarrowsLeft", gemm.math_is(Math::fp16) && !is_narrow_already},
                        {"kRowsAreAdjacent", !depth_is_adjacent}});
}

Tactic write_tactic(const Gemm& gemm, const Tile& tile) {
  GemmOperands operands(gemm);
  const size_t right = operands.packed_right();
  const Dim octets = gemm.sizes.batch * gemm.sizes.rows * (gemm.padded_columns() / 8);
  const size_t partial_sums = tile.split > 1 ? operands.scratch({DType::f32, {tile.split, octets, 8}}) : right;
  const int64_t slices = gemm.depth_slices().constant().value_or(0);

  const auto write = [&](std::string_view function, const Dim& blocks, int64_t threads) {
    SourceWriter out(operands.slots());
    open_gemm_struct(out, gemm, tile.rows, tile.columns, tile.split);
    write_constants(out, {{"kWarpsAcross", tile.warps_across},
                          {"kTf32", gemm.math_is(Math::tf32)},
                          {"kUnrolledSlices", slices > 0 && slices <= max_unrolled_slices ? slices : 1}});
    write_size_function(out, "batches", gemm.sizes.batch);
    write_size_function(out, "padded_columns", gemm.padded_columns());
    write_size_function(out, "depth_slices", gemm.depth_slices());
    write_size_function(out, "stored_slices", gemm.stored_slices());
    out.line("static const void* right(const Args& args) {{ return {}; }}", out.buffer(right));
    out.line("static void* partial_sums(const Args& args) {{ return {}; }}", out.buffer(partial_sums));
    write_left_loader(out, gemm);
    out.close(";");
    out.open_entry(threads);
    out.line("PortableGemm<G>::{}(args);", function);
    out.close();
    return std::move(out).finish("gemm_portable.cuh", blocks);
  };
  std::vector<Kernel> kernels = {
      write("run", gemm.tiles(tile.rows, tile.columns) * tile.split, tile.rows * tile.warps_across)};
  if (tile.split > 1) kernels.push_back(write("sum_parts", ceil_div(octets, finishing_threads), finishing_threads));
  return std::move(operands).finish(std::move(kernels));
}

}  // namespace

std::vector<Candidate> portable_gemm_candidates(const Gemm& gemm) {
  constexpr auto tiles = std::to_array<Tile>({{64, 64, 2}, {128, 32, 1}, {128, 64, 1}, {128, 128, 2}, {32, 32, 1}});
  const int64_t multiprocessors = gemm.problem.target.multiprocessors;
  const int64_t columns = gemm.typical(gemm.padded_columns());
  std::vector<Candidate> candidates;
  const auto add = [&](const Tile& tile) {
    const std::string name = format("{} {}x{}{}", gemm.math_is(Math::fp32) ? "fma" : "mma", tile.rows, tile.columns,
                                    tile.split > 1 ? format(" split {}", tile.split) : "");
    candidates.push_back({name, [gemm, tile] { return write_tactic(gemm, tile); }});
  };
  for (Tile tile : tiles) {
    const int64_t count = gemm.typical(gemm.tiles(tile.rows, tile.columns));
    const bool wastes = tile.columns > columns || (tile.rows > 64 && count < multiprocessors / 2) ||
                        (tile.columns == 32 && columns > 96 && count > multiprocessors) ||
                        (tile.rows == 32 && count > 16 * multiprocessors);
    if (wastes) continue;
    add(tile);
    // Too few tiles leave the GPU idle, unless several blocks share each one's depth.
    tile.split = std::min({4 * multiprocessors / count, gemm.typical(gemm.depth_slices()) / 4, int64_t{64}});
    if (tile.split > 1) add(tile);
  }
  if (candidates.empty()) add(tiles.front());
  return candidates;
}

}  // namespace ingot::cuda
