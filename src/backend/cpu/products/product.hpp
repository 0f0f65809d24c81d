#pragma once

#include "backend/cpu/products/epilogue.hpp"
#include "backend/cpu/products/panels.hpp"
#include "backend/cpu/products/patches.hpp"

namespace ingot::cpu {

/// One of the products of a batch. Its groups use consecutive matrices of the right operand.
struct BatchItem {
  int64_t left_offset;  ///< In bytes.
  int64_t first_matrix;
};

struct PanelKernels {
  const Microkernels* plain;
  Code finishing = {};  ///< For the Finisher's formula. It may be empty.
};

/// A convolution or a batch of matrix products at known sizes, shared out among threads and cut to fit their caches.
class Product {
 public:
  /// The last panel, which may be narrower, has kernels of its own.
  Product(Patches left, Panels right, std::vector<BatchItem> batch, PanelKernels kernels,
          PanelKernels last_panels_kernels, Finisher finisher);

  const Panels& right() const { return right_; }
  size_t scratch_bytes() const { return threads_ * bytes_per_thread_; }

  /// Returns whether a value overflowed float16.
  bool run(const Operands& operands, const void* left, const std::byte* packed_right);

 private:
  /// A part of the depth, whose rows of a panel stay in cache while all tiles of a block use them.
  struct Slab {
    Ints segment_offsets;
    int64_t words;
    int64_t first_segment;
  };

  /// A thread's memory, and the rows that it has in hand.
  struct Block {
    const Operands* operands;
    const std::byte* left;
    int64_t* row_offsets;
    std::byte* sums;
    int64_t first_row;
    int64_t first_output_row;
    int64_t rows;
    bool prefetches_right;
    /// Otherwise the panels take turns to fetch the next block's rows of these.
    std::array<Rows, RowKernel::max_streams> next_rows;
    int64_t next_rows_count;
    int64_t turn;
    int64_t zeros_offset;  ///< From `left` to a pixel of padding, if the taps are parted.
  };

  void cut_depth();
  void share_out();
  void size_blocks();
  int64_t all_panels() const { return left_.groups() * right_.count(); }
  bool run_task(int64_t task, const Operands& operands, const std::byte* left, const std::byte* right,
                std::byte* scratch) const;
  void aim_at_next_rows(Block& block) const;
  bool run_panel(Block& block, int64_t group, int64_t panel, const std::byte* right) const;

  Patches left_;
  Panels right_;
  std::vector<BatchItem> batch_;
  Finisher finisher_;
  PanelKernels kernels_;
  PanelKernels last_panels_kernels_;
  std::vector<Slab> slabs_;

  int threads_ = 1;
  int64_t task_rows_ = 0;
  int64_t task_panels_ = 0;
  int64_t band_rows_ = 0;
  int64_t block_rows_ = 0;
  bool right_stays_in_cache_ = false;
  bool prefetches_rows_ = false;
  /// With one tile of rows, as in a recurrent layer, each run starts on the panels that the last one left in cache.
  bool walks_backwards_ = false;
  size_t offsets_bytes_ = 0;
  size_t sums_bytes_ = 0;
  size_t bytes_per_thread_ = 0;
};

}  // namespace ingot::cpu
