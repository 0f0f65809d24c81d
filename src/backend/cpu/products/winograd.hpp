// A 3 x 3 convolution in float32 as 36 products, one for each plane of the transformed input and filter.
#pragma once

#include "backend/cpu/memory.hpp"
#include "backend/cpu/products/epilogue.hpp"
#include "backend/cpu/products/geometry.hpp"
#include "backend/cpu/products/panels.hpp"

namespace ingot::cpu {

/// The planes of each panel of a packed filter.
Memory winograd_planes(const Panels& panels, const std::byte* packed);

class Winograd {
 public:
  struct Filter {
    const std::byte* packed;
    const float* planes;  ///< If null, each call makes them, a row at a time and in cache.
  };

  Winograd(Geometry geometry, Panels panels, Filter filter, Finisher finisher);

  size_t scratch_bytes() const { return sizeof(float) * (zeros_ + threads_ * own_floats_ + shared_floats_); }

  /// Fails if it meets a number that is not finite, which would spoil its neighbours too.
  bool run(const Operands& operands, const float* input) const;

 private:
  /// Some consecutive tiles, and the memory that they pass through.
  struct Block {
    int64_t first;
    int64_t tiles;
    float* inputs;  ///< [planes, tiles, channels]
    float* sums;    ///< [planes, tiles, the columns of one panel]
    float* pixels;  ///< The lines of a few tiles.
    float* filter;  ///< A row of the planes of one panel.
  };

  struct Corner {
    int64_t image;
    int64_t y;
    int64_t x;
  };

  Corner corner_of(int64_t tile) const;
  void transform_inputs(const Block& block, int64_t tile, const float* input, const float* zeros) const;
  void multiply(const Block& block, int64_t panel, int64_t first_row, int64_t end_row) const;
  void multiply_row(const Block& block, int64_t panel, int64_t row, int64_t channel) const;
  bool finish(const Block& block, int64_t first, int64_t end, int64_t panel, const Operands& operands) const;
  bool run_apart(const Operands& operands, const float* input) const;
  bool run_together(const Operands& operands, const float* input) const;

  Geometry geometry_;
  Panels panels_;
  Filter filter_;
  Finisher finisher_;
  const Microkernels* kernels_;
  const Microkernels* last_panels_kernels_;
  int64_t tiles_across_;
  int64_t tiles_down_;
  int64_t tiles_;
  int threads_;
  bool is_one_block_;  ///< There are too few tiles to share out, so the threads share out the planes.
  int64_t block_tiles_;
  int64_t depth_;  ///< How many channels are multiplied at a time.
  Ints row_offsets_;
  // All in floats.
  int64_t zeros_;
  int64_t inputs_step_;
  int64_t sums_step_;
  int64_t filter_floats_;
  int64_t own_floats_;
  int64_t shared_floats_;
};

}  // namespace ingot::cpu
