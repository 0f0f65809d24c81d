// The innermost loops of depthwise convolutions and pools, whose vectors run along the channels.
#pragma once

#include "backend/cpu/jit/code.hpp"
#include "base/dtype.hpp"

namespace ingot::cpu {

/// What is fixed in the code. The window's extent is along the last spatial axis; the others come as lines.
struct WindowShape {
  enum class Fold : std::uint8_t { weighted_sum, sum, max };
  Fold fold;
  DType input;  ///< Sums are int32 for integers, and otherwise float32. So are weights.
  int kernel;
  int stride;
  int dilation;
  int pixel_bytes;
  int pixels;     ///< How many outputs along the line a tile has.
  int channels;   ///< How many a tile has.
  int sums_step;  ///< Bytes between the sums of two pixels.
};

/// One row of taps that lies inside the input.
struct WindowLine {
  std::int64_t input_offset;  ///< In bytes, as is the other.
  std::int64_t weights_offset;
};

/// A run of tiles along a line of the output, for some blocks of channels.
struct WindowRun {
  const std::byte* input;  ///< At position `first` of a line, even if that is padding.
  const WindowLine* lines;
  const WindowLine* lines_end;
  std::int64_t first;
  std::int64_t width;  ///< Positions outside [0, width) are skipped.
  std::int64_t tiles;
  std::int64_t blocks;
  const std::byte* weights;  ///< For each block and tap, whole vectors.
  std::int64_t block_weights_bytes;
  std::byte* sums;
  std::uint32_t initial;  ///< The bits of the fold's identity.
};

/// A function of one `const WindowRun*`.
Code window_microkernel(const WindowShape& shape);

}  // namespace ingot::cpu
