// Generates kernels from gemm_hopper.cuh.
#include <algorithm>
#include <array>
#include <bit>

#include "backend/cuda/codegen/hopper.hpp"

namespace ingot::cuda {
namespace {

constexpr int64_t max_stages = 12;
constexpr int64_t max_cluster = 8;
/// What an epilogue needs beside the sums and what it has fetched.
constexpr int64_t working_registers = 56;

/// The options are described in gemm_hopper.cuh.
struct Tile {
  int64_t rows;
  int64_t columns;
  Crew crew;
  bool takes_turns = false;
  int64_t split = 1;
  int64_t pair = 1;
  bool right_stays = false;

  int64_t thread_rows() const { return 2 * ceil_div(rows, takes_turns ? 64 : 64 * crew.warp_groups).value(); }
};

/// How a block's shared memory is laid out.
struct Pipeline {
  Pipeline(const Gemm& gemm, const TiledLeft& left, const Tile& tile) {
    const int64_t share_bytes = 32 * longest_run(gemm, tile.columns) * 4;
    const int64_t shares = tile.rows * tile.columns * 4 / share_bytes;
    inbox_bytes = tile.split > 1 ? rounded_up(shares, tile.split).value() * share_bytes : 0;
    const int64_t right_bytes = tile.columns * left.row_bytes();
    const int64_t fixed_bytes =
        inbox_bytes + (tile.right_stays ? left.depth_blocks() * right_bytes + barrier_bytes_per_stage : 0);
    const int64_t stage_bytes =
        tile.rows * left.row_bytes() + (tile.right_stays ? 0 : right_bytes) + barrier_bytes_per_stage;
    const int64_t rounds = ceil_div(gemm.typical(gemm.tiles(tile.rows, tile.columns)),
                                    gemm.problem.target.multiprocessors * tile.crew.resident)
                               .value();
    const int64_t useful = ceil_div(left.depth_blocks(), tile.split).value() * rounds;
    stages =
        std::min({(tile.crew.shared_bytes() - fixed_bytes) / stage_bytes, std::max<int64_t>(useful, 2), max_stages});
    shared_bytes = stages * stage_bytes + fixed_bytes;
  }

  int64_t inbox_bytes, stages, shared_bytes;
};

Dim blocks_of(const Gemm& gemm, const Tile& tile, const Dim& tiles) {
  if (tile.split > 1) return tiles * tile.split;
  const int64_t room = gemm.problem.target.multiprocessors * tile.crew.resident / tile.pair;
  const int64_t across = tile.right_stays ? ceil_div(gemm.sizes.columns, tile.columns).value() : 1;
  return min(tiles, room / across * across) * tile.pair;
}

Tactics write_tactic(Gemm gemm, const TiledLeft& left, const Tile& tile) {
  gemm.run = longest_run(gemm, tile.columns);
  const Pipeline pipeline(gemm, left, tile);
  Operands operands(gemm.problem, gemm.profile);
  const size_t right_slot = add_right(operands, gemm);
  const size_t left_slot = add_left(operands, gemm, left);
  const Dim tiles = gemm.tiles(tile.rows * tile.pair, tile.columns);
  const int64_t thread_columns = tile.columns / 4;
  const FetchRoom room{tile.crew.registers() - tile.thread_rows() * thread_columns - working_registers,
                       tile.thread_rows(), thread_columns};

  SourceWriter out(operands.slots());
  open_gemm_struct(out, "G", gemm, tile.rows, tile.columns, room);
  write_constants(out, {{"kWarpGroups", tile.crew.warp_groups},
                        {"kSharesRegisters", tile.crew.shares_registers()},
                        {"kTakesTurns", tile.takes_turns},
                        {"kSplit", tile.split},
                        {"kPair", tile.pair},
                        {"kRightStays", tile.right_stays},
                        {"kStages", pipeline.stages},
                        {"kInboxBytes", pipeline.inbox_bytes},
                        {"kConstantRight", out.slot(right_slot).is_constant}});
  write_sizes(out, {{"tiles", tiles}});
  write_depth_blocks(out, gemm, left, tile.columns);
  out.close(";");
  out.write_entry("HopperGemm<G>::run(args)", tile.crew.threads(), tile.crew.resident, tile.split * tile.pair);

  Kernel kernel = std::move(out).finish("gemm_hopper.cuh", blocks_of(gemm, tile, tiles),
                                        {left_map(gemm, left, {left_slot}, tile.rows),
                                         right_map(gemm, {right_slot}, left.row_bytes(), tile.columns / tile.pair)});
  kernel.shared_bytes = pipeline.shared_bytes;
  return {std::move(operands).finish({std::move(kernel)})};
}

/// The ways to feed a tile: from a cluster that shares its depth or its weights, or with weights that stay.
std::vector<Tile> variants_of(const Gemm& gemm, const TiledLeft& left, const Tile& plain) {
  const int64_t multiprocessors = gemm.problem.target.multiprocessors;
  const int64_t rows = gemm.typical(gemm.sizes.rows);
  const int64_t count = gemm.typical(gemm.tiles(plain.rows, plain.columns));
  const bool fills_blocks = count > multiprocessors * (plain.takes_turns ? 1 : plain.crew.resident - 2);
  const int64_t columns = gemm.typical(gemm.padded_columns());
  const bool wastes_rows = plain.rows < 64 ? rows > plain.rows : plain.rows > 64 && rows <= plain.rows / 2;
  const bool wastes_columns = rounded_up(columns, plain.columns).value() * 5 > columns * 6;
  // With many tiles to choose from, those that store whole cache lines win.
  const bool splits_lines = plain.columns % 64 != 0 && columns % 64 == 0 && count > 2 * multiprocessors;
  // A block alone on its multiprocessor keeps the next kernel from starting early, which only a long depth repays.
  const bool hogs = plain.crew.resident == 1 && plain.columns <= 96 && !plain.takes_turns &&
                    (left.depth_blocks() < 24 || count > multiprocessors);
  if (!fills_blocks || hogs || wastes_rows || wastes_columns || splits_lines) return {};
  Tile tile = plain;
  tile.right_stays = gemm.has_constant_weights() && count > multiprocessors * plain.crew.resident &&
                     ceil_div(gemm.sizes.columns, tile.columns).value() <= max_cluster;
  if (tile.right_stays && Pipeline(gemm, left, tile).stages >= 3) return {tile};

  std::vector<Tile> variants = {plain};
  if (!left.window && left.depth_blocks() >= 4 && plain.columns * 2 >= plain.rows && rows > plain.rows)
    variants.emplace_back(plain).pair = 2;
  // Too few tiles leave the GPU idle, unless a cluster of blocks shares each one's depth.
  int64_t most = std::min({multiprocessors / count, left.depth_blocks() / 3, max_cluster});
  // Clusters of more than two whole multiprocessors leave some of each group of them unused.
  while (plain.crew.resident == 1 && most > 2 && count * most * 7 > multiprocessors * 6) --most;
  if (plain.thread_rows() > 2 || plain.takes_turns) return variants;
  tile = plain;
  for (tile.split = most; tile.split > 1 && tile.split * 4 > most;
       tile.split = static_cast<int64_t>(std::bit_floor(tile.split - 1ULL)))
    variants.push_back(tile);
  return variants;
}

/// A rough count of a multiprocessor's cycles, with constants fitted to timings on an H100. It only picks what to time.
double estimated_cycles(const Gemm& gemm, const TiledLeft& left, const Tile& tile, int64_t stages) {
  constexpr double bytes_per_cycle = 55;
  constexpr double copy_latency = 1400;
  constexpr double cycles_per_result = 0.06;
  constexpr double split_cycles = 1200;
  constexpr double pair_cycles = 700;
  const auto real = [](int64_t number) { return static_cast<double>(number); };
  const int64_t tiles = gemm.typical(gemm.tiles(tile.rows * tile.pair, tile.columns)) * tile.pair * tile.split;
  const int64_t turns = ceil_div(tiles, gemm.problem.target.multiprocessors).value();
  const double blocks = real(ceil_div(left.depth_blocks(), tile.split).value());
  const double depth_bytes = blocks * real(left.row_bytes());
  const double area = real(tile.rows * tile.columns);
  // Narrow tiles wait for shared memory, and not for the tensor cores.
  const double products = real(std::max<int64_t>(tile.rows, 64)) *
                          std::max(real(tile.columns), 0.6 * real(tile.columns + 64)) * depth_bytes / 4096;
  const double copies =
      std::max(real(tile.rows + (tile.right_stays ? 0 : tile.columns / tile.pair)) * depth_bytes / bytes_per_cycle,
               blocks * copy_latency / real(stages * std::min(tile.crew.resident, turns)));
  const double main = std::max(products, copies);
  const double epilogue = area * cycles_per_result / real(tile.takes_turns ? 1 : tile.crew.warp_groups);
  const double at_once = tile.takes_turns ? 2 : real(tile.crew.resident);
  const double all = at_once > 1 ? real(turns) * std::max(main, epilogue / at_once) + std::min(main, epilogue)
                                 : real(turns) * (main + epilogue);
  return all + (tile.split > 1 ? split_cycles + 0.1 * area : 0) + (tile.pair > 1 ? pair_cycles : 0);
}

std::string name_of(const Tile& tile, int64_t stages) {
  return format("wgmma {}x{} groups {} stages {}x{}{}{}{}{}", tile.rows, tile.columns, tile.crew.warp_groups, stages,
                tile.crew.resident, tile.takes_turns ? " in turns" : "", tile.pair > 1 ? " paired" : "",
                tile.right_stays ? " weights stay" : "", tile.split > 1 ? format(" split {}", tile.split) : "");
}

}  // namespace

std::vector<Candidate> hopper_gemm_candidates(const Gemm& gemm) {
  constexpr auto tiles = std::to_array<Tile>({{16, 64, {1, 2}},
                                              {64, 32, {1, 2}},
                                              {64, 64, {1, 2}},
                                              {64, 64, {1, 4}},
                                              {64, 96, {1, 2}},
                                              {64, 96, {1, 1}},
                                              {64, 128, {1, 2}},
                                              {128, 32, {2, 2}},
                                              {128, 64, {2, 2}},
                                              {128, 96, {2, 2}},
                                              {128, 96, {2, 1}},
                                              {128, 128, {2, 1}},
                                              {128, 160, {2, 1}},
                                              {128, 192, {2, 1}},
                                              {128, 256, {2, 1}},
                                              {256, 128, {2, 1}},
                                              {128, 64, {2, 1}, true},
                                              {128, 128, {2, 1}, true},
                                              {64, 256, {2, 1}, true}});
  constexpr size_t most_timed = 5;
  const auto left = tiled_left(gemm);
  if (!left) return {};
  std::multimap<double, Candidate> ranked;
  for (const Tile& plain : tiles) {
    for (const Tile& tile : variants_of(gemm, *left, plain)) {
      const int64_t stages = Pipeline(gemm, *left, tile).stages;
      if (stages < 2) continue;
      ranked.emplace(
          estimated_cycles(gemm, *left, tile, stages),
          Candidate{name_of(tile, stages), [gemm, left = *left, tile] { return write_tactic(gemm, left, tile); }});
    }
  }
  std::vector<Candidate> candidates;
  for (auto& [cycles, candidate] : ranked) {
    if (candidates.size() < most_timed && cycles <= 1.6 * ranked.begin()->first)
      candidates.push_back(std::move(candidate));
  }
  return candidates;
}

}  // namespace ingot::cuda
