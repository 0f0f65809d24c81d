// Generates kernels from attention_portable.cuh.
#include <algorithm>

#include "backend/cuda/codegen/attention.hpp"

namespace ingot::cuda {
namespace {

struct Tile {
  int64_t rows;
  int64_t row_warps;
  int64_t key_warps;
  int64_t warp_keys;
};

int64_t padded(int64_t head_size) { return rounded_up(head_size, 16).value(); }

int64_t shared_bytes_of(const AttentionStep& step, const Tile& tile) {
  const auto bytes = static_cast<int64_t>(size_of(step.element));
  const int64_t key_pitch = padded(step.key_size()) * bytes + 16;
  const int64_t value_pitch = padded(step.value_size()) * bytes + 16;
  return std::max(tile.rows * key_pitch + 2 * tile.key_warps * tile.warp_keys * (key_pitch + value_pitch),
                  tile.key_warps * tile.rows * (padded(step.value_size()) + 10) * 4);
}

void write_row_address(SourceWriter& out, std::string_view name, const WordRows& rows) {
  const Dim start = rows.offset + Dim::symbol("_item") * rows.strides[0] + Dim::symbol("_token") * rows.strides[1] +
                    Dim::symbol("_head") * rows.strides[2];
  out.open(format("static const Element* {}(const Args& args, int _item, int _token, int _head)", name));
  const std::string position = out.integer(start);
  out.line("return static_cast<const Element*>({}) + {};", out.buffer(rows.slot), position);
  out.close();
}

Tactics write_tactic(const AttentionStep& step, const Tile& tile) {
  Operands operands(step.problem, step.profile);
  const auto [queries, keys, values] = step.add_operands(operands);
  SourceWriter out(operands.slots());
  step.open_struct_for(out, tile.rows);
  write_constants(out, {{"kRowWarps", tile.row_warps},
                        {"kKeyWarps", tile.key_warps},
                        {"kWarpKeys", tile.warp_keys},
                        {"kSharedBytes", shared_bytes_of(step, tile)}});
  write_row_address(out, "query", queries);
  write_row_address(out, "key", keys);
  write_row_address(out, "value", values);
  out.close(";");
  out.write_entry("PortableAttention<G>::run(args)", tile.row_warps * tile.key_warps * 32);
  Kernel kernel = std::move(out).finish("attention_portable.cuh", step.tiles(tile.rows));
  kernel.shared_bytes = shared_bytes_of(step, tile);
  return {std::move(operands).finish({std::move(kernel)})};
}

}  // namespace

std::vector<Candidate> portable_attention_candidates(const AttentionStep& step) {
  constexpr auto tiles =
      std::to_array<Tile>({{64, 4, 1, 32}, {128, 4, 1, 32}, {32, 2, 4, 32}, {16, 1, 4, 32}, {16, 1, 4, 16}});
  constexpr Tile smallest{16, 1, 1, 16};
  const Target& target = step.problem.target;
  const int64_t max_sums = step.element == DType::f32 ? 80 : 128;
  const int64_t max_shared_bytes = int64_t{1024} * (target.architecture >= 80 ? 99 : 64);
  std::vector<Candidate> candidates;
  const auto add = [&](const Tile& tile) {
    candidates.push_back(
        {format("{} attention {} rows, warps {}x{}, {} keys each", step.element == DType::f32 ? "fma" : "mma",
                tile.rows, tile.row_warps, tile.key_warps, tile.warp_keys),
         [step, tile] { return write_tactic(step, tile); }});
  };
  const int64_t rows = typical(step.queries(), step.profile);
  for (const Tile& tile : tiles) {
    const int64_t blocks = typical(step.tiles(tile.rows), step.profile);
    const bool suits = tile.key_warps > 1 ? blocks <= 2 * target.multiprocessors || rows <= tile.rows
                                          : tile.rows == 64 || (rows > 64 && blocks * 2 >= target.multiprocessors);
    const int64_t sums = tile.rows / tile.row_warps * (padded(step.value_size()) + tile.warp_keys) / 32;
    if (suits && shared_bytes_of(step, tile) <= max_shared_bytes && sums <= max_sums) add(tile);
  }
  if (candidates.empty()) add(smallest);
  return candidates;
}

}  // namespace ingot::cuda
