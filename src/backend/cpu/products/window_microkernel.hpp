// The loops of depthwise convolutions and pools along one line of the output. Vectors run along the channels.
#pragma once

#include <array>

#include "backend/cpu/jit/row_kernel.hpp"

namespace ingot::cpu {

/// What is fixed in the code. The window's extent is along the last spatial axis; the others come as lines.
struct WindowShape {
  enum class Fold : std::uint8_t { weighted_sum, sum, max };
  Fold fold;
  DType input;  ///< Sums are int32 for integers, and otherwise float32. So are weights.
  int kernel;
  int stride;
  int dilation;
  int channels;
  int group;   ///< How many channels each output sums: a divisor of the lanes. Each is a line of its own.
  int taps;    ///< The rows of a block of weights.
  int pixels;  ///< How many outputs along the line a tile has.
  int block;   ///< How many channels a tile has, in whole vectors.
};

/// One row of taps that lies inside the input.
struct WindowLine {
  std::int64_t input_offset;  ///< In bytes, as is the other.
  std::int64_t weights_offset;
};

/// Some adjacent pixels of the output.
struct WindowRun {
  const std::byte* input;  ///< At position `first` of a line, even if that is padding.
  const WindowLine* lines;
  const WindowLine* lines_end;
  std::int64_t first;
  std::int64_t width;  ///< Positions outside [0, width) are skipped.
  std::int64_t pixels;
  const std::byte* weights;  ///< [blocks, taps, block]. With groups, a line ends with the lanes that its taps read.
  std::uint32_t initial;     ///< The bits of the fold's identity.
  const std::uint32_t* constants;
  std::array<Rows, RowKernel::max_streams> streams;  ///< The epilogue's, with a row for each pixel. They are used up.
};

bool has_room_for(const Formula& epilogue, const WindowShape& shape);

/// A function of one `WindowRun*`, which returns whether the epilogue's alarm was raised.
Code window_microkernel(const WindowShape& shape, const Formula& epilogue);

}  // namespace ingot::cpu
