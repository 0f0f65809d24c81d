#include <algorithm>
#include <bit>

#include "backend/cuda/codegen/ordering.hpp"
#include "backend/cuda/codegen/source_writer.hpp"

namespace ingot::cuda {
namespace {

/// How many entries a block sorts in its shared memory.
constexpr int64_t tile = 2048;
/// A shorter chunk would not pay for the second kernel.
constexpr int64_t min_chunk = 12288;
constexpr int64_t merge_ways = 4;
constexpr int64_t merge_threads = 256;

int64_t power_of_two_from(int64_t count, int64_t low, int64_t high) {
  return static_cast<int64_t>(std::bit_ceil(static_cast<std::uint64_t>(std::clamp(count, low, high))));
}

class RankingWriter {
 public:
  RankingWriter(TacticWriter& out, const Ranking& ranking)
      : out_(&out), r_(ranking), dtype_(out.problem().slots[ranking.values].dtype) {}

  /// For a k of at most a tile. Few long rows are split to occupy more blocks.
  void add_selection(const Dim& rows) {
    const Dim affordable = ceil_div(2 * out_->problem().target.multiprocessors, max(r_.rows, 1));
    const Dim chunks = r_.k == r_.length ? 1 : max(min(r_.length / max(min_chunk, 8 * r_.k), affordable), 1);
    const Dim chunk_blocks = rows * chunks * exceeds(chunks, 1);
    const size_t finalists = add_entries(chunk_blocks * r_.k);
    const auto add = [&](std::string_view function, const Dim& entries, std::vector<size_t> slots, const Dim& blocks) {
      const int64_t count = entries.bounds().high;
      const int64_t k = std::min(r_.k.bounds().high, tile);
      const int64_t threads = power_of_two_from(std::max({count / 8, std::min<int64_t>(count, 256), k / 2}), 32, 1024);
      const int64_t capacity = power_of_two_from(std::max(k, threads), 512, tile);
      out_->add({.header = "select.cuh",
                 .function = function,
                 .threads = threads,
                 .constants = format("{}, {}, {}", type_name(dtype_), r_.greatest, capacity),
                 .slots = std::move(slots),
                 .sizes = {r_.length, chunks, r_.k},
                 .blocks = blocks});
    };
    add("select_in_chunks", r_.length, {r_.values, finalists}, chunk_blocks);
    add("select_in_rows", exceeds(chunks, 1) == 1 ? chunks * r_.k : r_.length, {r_.values, finalists, r_.places}, rows);
  }

  /// For rows that are longer than a tile.
  void add_merge_sort(const Dim& rows) {
    const Dim elements = rows * r_.length;
    const size_t from = add_entries(elements);
    const size_t to = add_entries(elements);
    out_->add({.header = "sort.cuh",
               .function = "sort_tiles",
               .threads = tile / 2,
               .constants = format("{}, {}, {}", type_name(dtype_), r_.greatest, tile),
               .slots = {r_.values, from},
               .sizes = {r_.length},
               .blocks = rows * ceil_div(r_.length, tile)});
    // The run length stays an argument, so that all the passes are one compiled kernel.
    const Dim run_length = Dim::symbol("$run_length");
    Kernel merge = out_->write({.header = "sort.cuh",
                                .function = "merge_runs",
                                .threads = merge_threads,
                                .constants = format("{}, {}", type_name(dtype_), merge_ways),
                                .slots = {from, to, r_.places},
                                .sizes = {elements, r_.length, run_length, r_.k},
                                .blocks = ceil_div(elements, merge_threads)});
    for (int64_t run = tile; run < max_extent; run *= merge_ways) {
      Kernel pass = merge;
      for (Dim& size : pass.sizes) size = size.substitute(run_length, run);
      pass.blocks = merge.blocks * exceeds(r_.length, run);
      out_->add(std::move(pass));
      std::swap(merge.slots[0], merge.slots[1]);
    }
  }

 private:
  size_t add_entries(const Dim& count) {
    return out_->add_scratch(DType::u64, size_of(dtype_) > 4 ? 2 * count : count);
  }

  TacticWriter* out_;
  Ranking r_;
  DType dtype_;
};

}  // namespace

void add_ranking(TacticWriter& out, const Ranking& ranking) {
  RankingWriter writer(out, ranking);
  const Dim is_long = exceeds(ranking.k, tile);
  writer.add_selection(ranking.rows * exceeds(ranking.k, 0) * (1 - is_long));
  writer.add_merge_sort(ranking.rows * is_long);
}

}  // namespace ingot::cuda
