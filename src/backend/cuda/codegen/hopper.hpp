// What the generators of Hopper's kernels share: the copy engine's view of the operands, and wgmma.
#pragma once

#include "backend/cuda/codegen/gemm.hpp"
#include "ops/window.hpp"

namespace ingot::cuda {

constexpr int64_t barrier_bytes_per_stage = 16;

/// Warp groups that multiply and one warp that copies, in each of the `resident` blocks of a multiprocessor.
struct Crew {
  int64_t warp_groups;
  int64_t resident;  ///< With several, one block's epilogue overlaps another's products.

  /// Then the copying warp comes in a whole group, which gives its registers to the others.
  bool shares_registers() const { return warp_groups == 2 && resident == 1; }
  int64_t threads() const { return warp_groups * 128 + (shares_registers() ? 128 : 32); }
  /// For each thread that multiplies.
  int64_t registers() const;
  int64_t shared_bytes() const;
};

/// The left operand as the copy engine walks it. A 1D convolution is a 2D one of height 1.
struct TiledLeft {
  int64_t channels = 0;
  int64_t element_bytes = 0;
  std::optional<Window> window = {};
  Shape image = {};  ///< [batch, height, width], with a window.
  /// If it is a slice of an input, such as some of its channels. The strides are those of the engine's own axes.
  std::optional<WordRows> view = {};

  int64_t taps() const { return window ? element_count(window->kernel) : 1; }
  /// The depth of one block.
  int64_t row_bytes() const;
  int64_t depth_blocks() const { return taps() * ceil_div(channels * element_bytes, row_bytes()).value(); }
  Dim upper_corner(size_t axis) const { return window->pad_after(axis, image[axis + 1]) - (window->span(axis) - 1); }
};

/// Nothing, unless the GPU is a Hopper and its copy engine can address the operand.
std::optional<TiledLeft> tiled_left(const Gemm& gemm);

/// Whether the kernel reads it from the step's input, with no copy.
inline bool is_in_place(const Gemm& gemm, const TiledLeft& left) { return left.view || gemm.dense_left(); }
/// That input's slot, or else a dense copy's.
size_t add_left(Operands& operands, const Gemm& gemm, const TiledLeft& left);

/// The members that DepthBlocks in hopper_pipeline.cuh reads.
void write_depth_blocks(SourceWriter& out, const Gemm& gemm, const TiledLeft& left, int64_t columns);

/// One instruction, over 64 rows and 32 bytes of depth.
struct Wgmma {
  DType left;
  int64_t columns;
  bool left_in_registers = false;
  bool depth_is_outer = false;  ///< The right operand lies as [depth, columns]. Only for 16 bits.
};
void write_wgmma(SourceWriter& out, std::string_view name, const Wgmma& wgmma);

TensorMapSpec left_map(const Gemm& gemm, const TiledLeft& left, SlotRef slot, int64_t rows);
TensorMapSpec right_map(const Gemm& gemm, SlotRef slot, int64_t row_bytes, int64_t columns);

/// The longest run that fills no more than 16 bytes of the result, and divides its tiles.
int64_t longest_run(const Gemm& gemm, int64_t tile_columns);

}  // namespace ingot::cuda
