#include "backend/cpu/products/product.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "backend/cpu/processor.hpp"
#include "backend/cpu/threads.hpp"

namespace ingot::cpu {
namespace {

// These three share the second-level cache.
constexpr int64_t slab_bytes = 160 << 10;
constexpr int64_t block_bytes = 320 << 10;
constexpr int64_t resident_right_bytes = 256 << 10;

constexpr int64_t least_block_rows = 48;
constexpr int64_t least_block_bytes = 16 << 10;
constexpr int64_t most_block_rows = 480;
/// Sums are finished as soon as there are this many bytes of them.
constexpr int64_t finish_bytes = 4096;
constexpr int64_t ahead_most = 64;
constexpr double words_fetched_per_cycle = 4;

}  // namespace

Product::Product(Patches left, Panels right, std::vector<BatchItem> batch, PanelKernels kernels,
                 PanelKernels last_panels_kernels, Finisher finisher)
    : left_(std::move(left)),
      right_(std::move(right)),
      batch_(std::move(batch)),
      finisher_(std::move(finisher)),
      kernels_(std::move(kernels)),
      last_panels_kernels_(std::move(last_panels_kernels)) {
  share_out();
  cut_depth();
  size_blocks();
}

/// Tries each grid of tasks against a rough count of the slowest thread's cycles.
void Product::share_out() {
  const auto cycles_of = [&](int64_t rows, int64_t panels, int threads) {
    const auto columns = static_cast<double>(panels * right_.row_bytes(0)) / word_bytes;
    const auto height = static_cast<double>(rows);
    const double per_word = height * columns / (2 * processor().lanes()) + (height + columns) / words_fetched_per_cycle;
    const int64_t tasks = std::ssize(batch_) * divided_up(left_.rows(), rows) * divided_up(all_panels(), panels);
    return static_cast<double>(divided_up(tasks, threads)) *
           (per_word * static_cast<double>(right_.words()) + height * columns * finisher_.cycles_per_element());
  };
  threads_ = threads_for(cycles_of(left_.rows(), all_panels(), 1));
  double least = HUGE_VAL;
  for (int row_parts = threads_; row_parts > 0; --row_parts) {
    for (int column_parts = 1; row_parts * column_parts <= threads_; ++column_parts) {
      const int64_t rows = divided_up(left_.rows(), row_parts);
      const int64_t panels = divided_up(all_panels(), column_parts);
      const double cycles = cycles_of(rows, panels, threads_);
      if (cycles < least) std::tie(least, task_rows_, task_panels_) = std::tuple(cycles, rows, panels);
    }
  }
}

void Product::cut_depth() {
  const Ints& offsets = left_.segment_offsets();
  const int64_t words = left_.segment_words();
  const bool stays_whole = task_rows_ <= kernels_.plain->height() || right_.is_along_depth();
  const int64_t limit = stays_whole ? right_.words() : slab_bytes / right_.row_bytes(0);
  const int64_t segments = left_.parts_taps() ? 1 : even_share(std::ssize(offsets), limit / words, 1);
  const int64_t piece = words <= limit ? words : even_share(words, limit, 16);
  for (int64_t first = 0; first < std::ssize(offsets); first += segments) {
    for (int64_t word = 0; word < words; word += piece) {
      Slab& slab = slabs_.emplace_back(Slab{{}, std::min(piece, words - word), first});
      for (int64_t i = first; i < std::min(first + segments, std::ssize(offsets)); ++i) {
        slab.segment_offsets.push_back(offsets[i] + word * word_bytes);
      }
    }
  }
}

/// Each block of rows meets all the task's panels. Short blocks write their output in order; tall ones fetch the panels
/// less often.
void Product::size_blocks() {
  right_stays_in_cache_ = task_panels_ * right_.row_bytes(0) * right_.words() <= resident_right_bytes;
  prefetches_rows_ =
      task_panels_ == all_panels() && task_rows_ * all_panels() * right_.row_bytes(0) > resident_right_bytes;
  const int64_t short_block = std::max(least_block_rows, least_block_bytes / (task_panels_ * right_.row_bytes(0)));
  const int64_t fitting = std::clamp(block_bytes / left_.group_bytes(), 2 * least_block_rows, most_block_rows);
  block_rows_ = even_share(task_rows_, right_stays_in_cache_ ? short_block : fitting, kernels_.plain->height());
  band_rows_ = even_share(task_rows_, 4 * left_.rows_of_overlap(), block_rows_);

  int64_t band_bytes = left_.parts_taps() ? left_.pixel_bytes() : 0;
  for (int64_t first = 0; left_.needs_bands() && first < left_.rows(); first += task_rows_) {
    const int64_t end = std::min(first + task_rows_, left_.rows());
    for (int64_t row = first; row < end; row += band_rows_) {
      band_bytes = std::max(band_bytes, left_.band_bytes(row, std::min(band_rows_, end - row)));
    }
  }
  offsets_bytes_ = whole_cache_lines(block_rows_ * sizeof(int64_t));
  sums_bytes_ = whole_cache_lines(block_rows_ * right_.row_bytes(0)) + cache_line;
  bytes_per_thread_ = offsets_bytes_ + sums_bytes_ + whole_cache_lines(band_bytes);
}

bool Product::run(const Operands& operands, const void* left, const std::byte* packed_right) {
  walks_backwards_ = !walks_backwards_ && left_.groups() == 1 && task_rows_ <= kernels_.plain->height();
  const int64_t tasks =
      std::ssize(batch_) * divided_up(left_.rows(), task_rows_) * divided_up(all_panels(), task_panels_);
  return any_task(tasks, threads_, [&](int64_t task, int thread) {
    return run_task(task, operands, static_cast<const std::byte*>(left), packed_right,
                    operands.scratch + thread * bytes_per_thread_);
  });
}

bool Product::run_task(int64_t task, const Operands& operands, const std::byte* left, const std::byte* right,
                       std::byte* scratch) const {
  const auto [strip, column_part] = std::div(task, divided_up(all_panels(), task_panels_));
  const auto [item, row_part] = std::div(strip, divided_up(left_.rows(), task_rows_));
  const int64_t first_row = row_part * task_rows_;
  const int64_t end_row = std::min(first_row + task_rows_, left_.rows());
  const int64_t first_panel = column_part * task_panels_;
  const int64_t panels = std::min(task_panels_, all_panels() - first_panel);
  const auto [first_group, first_in_group] = std::div(first_panel, right_.count());
  const std::byte* input = left + batch_[item].left_offset;
  std::byte* band = scratch + offsets_bytes_ + sums_bytes_;

  Block block{
      &operands, input,       reinterpret_cast<int64_t*>(scratch), scratch + offsets_bytes_, 0, 0, 0, false, {}, 0,
      0,         band - input};
  if (left_.parts_taps()) std::memset(band, 0, left_.pixel_bytes());
  bool overflows = false;
  for (int64_t row = first_row, band_end = first_row; row < end_row; row += block_rows_) {
    if (left_.needs_bands() && row == band_end) {
      band_end = std::min(row + band_rows_, end_row);
      overflows |= left_.copy_band(input, row, band_end - row, band);
      block.left = band - left_.offset_of(row);
    }
    block.first_row = row;
    block.first_output_row = item * left_.rows() + row;
    block.rows = std::min(block_rows_, end_row - row);
    block.prefetches_right = row == first_row || !right_stays_in_cache_;
    if (prefetches_rows_ && !block.prefetches_right) aim_at_next_rows(block);
    left_.list_offsets(row, block.rows, block.row_offsets);
    for (int64_t done = 0, group = first_group, panel = first_in_group; done < panels; ++done) {
      const int64_t next = walks_backwards_ ? first_panel + panels - 1 - done : panel;
      overflows |= run_panel(block, group, next, right + right_.offset(batch_[item].first_matrix + group, next));
      if (++panel < right_.count()) continue;
      panel = 0;
      ++group;
    }
  }
  return overflows;
}

void Product::aim_at_next_rows(Block& block) const {
  Rows* list = block.next_rows.data();
  block.next_rows_count = finisher_.list_rows(*block.operands, block.first_output_row + block.rows, list) - list;
  const int64_t words = divided_up(block.rows, kernels_.plain->height()) * all_panels() * right_.words();
  for (Rows& rows : std::span(list, block.next_rows_count)) {
    rows.step = std::min<int64_t>(divided_up(rows.step * block.rows * block.next_rows_count, words), ahead_most);
  }
}

bool Product::run_panel(Block& block, int64_t group, int64_t panel, const std::byte* right) const {
  const PanelKernels& kernels = panel + 1 == right_.count() ? last_panels_kernels_ : kernels_;
  const int64_t height = kernels.plain->height();
  const int64_t row_bytes = right_.row_bytes(panel);
  const int64_t column = group * right_.columns() + right_.first_column(panel);
  const int64_t columns = right_.columns_in(panel);
  FinishedTiles tiles;
  Tile& tile = tiles.tile = {};
  tile.left = block.left + group * left_.group_bytes();
  tile.right = right + row_bytes;
  tile.initial = right_.has_initial_sums() ? right : nullptr;
  // The tiles that use one slab share the work of fetching the next.
  if (block.prefetches_right && block.rows > height) {
    tile.ahead_step = std::min<int64_t>(divided_up(row_bytes * height, block.rows), ahead_most);
  }
  if (++block.turn >= block.next_rows_count) block.turn = 0;
  Rows& next_rows = block.next_rows[block.turn];
  if (block.next_rows_count > 0) tile.ahead_step = next_rows.step;
  tile.ahead = static_cast<const std::byte*>(next_rows.first);
  bool overflows = false;
  for (const Slab& slab : slabs_) {
    tile.segment_offsets = slab.segment_offsets.data();
    tile.segments = std::ssize(slab.segment_offsets);
    tile.words = slab.words;
    const std::byte* next_slab = tile.right + tile.segments * tile.words * row_bytes;
    if (block.next_rows_count == 0) tile.ahead = tile.ahead_step == 0 ? tile.right : next_slab;
    if (left_.parts_taps())
      left_.list_tap(slab.first_segment, block.first_row, std::span(block.row_offsets, block.rows), block.zeros_offset);
    const bool resumes = &slab != &slabs_.front();
    const bool is_last = &slab == &slabs_.back();
    int64_t finished = 0;
    if (kernels.finishing && slabs_.size() == 1 && block.rows >= height) {
      tile.row_offsets = block.row_offsets;
      tiles.count = block.rows / height;
      tiles.constants = finisher_.constants();
      finished = tiles.count * height;
      finisher_.list_streams(*block.operands, {}, block.first_output_row, column, tiles.streams.data());
      overflows |= kernels.finishing.call<bool>(&tiles);
    }
    for (int64_t row = finished; row < block.rows; row += height) {
      const int64_t rows = std::min(height, block.rows - row);
      tile.row_offsets = block.row_offsets + row;
      tile.sums = block.sums + (row - finished) * row_bytes;
      if (resumes) tile.initial = block.sums + row * row_bytes;
      // A tile of nothing but padding only has to carry its sums over.
      if (left_.parts_taps())
        tile.words = std::count(tile.row_offsets, tile.row_offsets + rows, block.zeros_offset) == rows ? 1 : slab.words;
      (*kernels.plain)(tile, rows);
      if (!is_last || (row + rows < block.rows && (row + rows - finished) * row_bytes < finish_bytes)) continue;
      overflows |= finisher_(*block.operands, {block.sums, row_bytes}, block.first_output_row + finished,
                             row + rows - finished, column, columns);
      finished = row + rows;
    }
    tile.right = next_slab;
    tile.initial_step = row_bytes;
  }
  next_rows.first = tile.ahead;
  return overflows;
}

}  // namespace ingot::cpu
