// Weights of a few bits, in the order in which they are multiplied. Vectors run along the columns.
#pragma once

#include "backend/cpu/memory.hpp"
#include "ops/block_weights.hpp"

namespace ingot::cpu {

/// Each panel is as wide as a tile. For each block it has a row of scales, a row of zero points, and rows of words,
/// each of which holds consecutive codes of one column. Columns past the last are zero.
class BlockPanels {
 public:
  explicit BlockPanels(const BlockWeights& weights);

  int64_t columns() const { return columns_; }
  int64_t width() const { return width_; }
  int64_t count() const { return (columns_ + width_ - 1) / width_; }
  int64_t blocks() const { return blocks_; }
  int64_t block_length() const { return block_words_ * 32 / bits_; }

  /// Writes the products of one row, `x`, with the panel's columns.
  void multiply(int64_t panel, const float* x, float* sums) const;
  /// Writes some of the panel's blocks as float32 rows.
  void expand(int64_t panel, int64_t first_block, int64_t blocks, float* rows) const;

  /// Consecutive blocks of a panel.
  struct Run {
    const std::byte* first;
    int64_t blocks;
    int64_t words;  ///< In a block of one column.
  };

 private:
  int64_t block_bytes() const { return width_ * (5 + 4 * block_words_); }
  std::byte* start_of(int64_t panel, int64_t block) const {
    return memory_.get() + (panel * blocks_ + block) * block_bytes();
  }
  void pack(const BlockWeights& weights, int64_t panel) const;

  int64_t bits_;
  int64_t columns_;
  int64_t width_;
  int64_t blocks_;
  int64_t block_words_;
  Memory memory_;
};

}  // namespace ingot::cpu
