// Generates kernels from gemm_portable.cuh.
#include <algorithm>
#include <array>

#include "backend/cuda/codegen/gemm.hpp"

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

Tactics write_tactic(const Gemm& gemm, const Tile& tile) {
  Operands operands(gemm.problem, gemm.profile);
  const size_t right = add_right(operands, gemm);
  const Dim runs = gemm.sizes.batch * gemm.sizes.rows * (gemm.padded_columns() / gemm.run);
  const size_t partial_sums =
      tile.split > 1 ? operands.scratch({gemm.anchor->result().dtype(), {tile.split, runs, gemm.run}}) : right;
  const int64_t slices = gemm.depth_slices().constant().value_or(0);

  const auto write = [&](std::string_view function, const Dim& blocks, int64_t threads) {
    SourceWriter out(operands.slots());
    open_gemm_struct(out, "G", gemm, tile.rows, tile.columns);
    write_constants(out, {{"kSplit", tile.split},
                          {"kWarpsAcross", tile.warps_across},
                          {"kTf32", gemm.problem.math == Precision::tf32},
                          {"kUnrolledSlices", slices > 0 && slices <= max_unrolled_slices ? slices : 1}});
    write_sizes(out, {{"batches", gemm.sizes.batch},
                      {"padded_columns", gemm.padded_columns()},
                      {"depth_slices", gemm.depth_slices()},
                      {"stored_slices", gemm.stored_slices()}});
    write_buffer(out, "right", right);
    write_buffer(out, "partial_sums", partial_sums);
    write_left_reader(out, loop::lower_gemm_left(*gemm.problem.body, gemm.padded_depth()), 16 / gemm.element_bytes(),
                      gemm.left_element);
    out.close(";");
    out.write_entry(format("PortableGemm<G>::{}(args)", function), threads);
    return std::move(out).finish("gemm_portable.cuh", blocks);
  };
  std::vector<Kernel> kernels = {
      write("run", gemm.tiles(tile.rows, tile.columns) * tile.split, tile.rows * tile.warps_across)};
  if (tile.split > 1) kernels.push_back(write("sum_parts", ceil_div(runs, finishing_threads), finishing_threads));
  return {std::move(operands).finish(std::move(kernels))};
}

}  // namespace

std::vector<Candidate> portable_gemm_candidates(const Gemm& gemm) {
  constexpr auto tiles = std::to_array<Tile>({{64, 64, 2}, {128, 32, 1}, {128, 64, 1}, {128, 128, 2}, {32, 32, 1}});
  const int64_t multiprocessors = gemm.problem.target.multiprocessors;
  const int64_t columns = gemm.typical(gemm.padded_columns());
  std::vector<Candidate> candidates;
  const auto add = [&](const Tile& tile) {
    const std::string name = format("{} {}x{}{}", gemm.uses_tensor_cores() ? "mma" : "fma", tile.rows, tile.columns,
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
