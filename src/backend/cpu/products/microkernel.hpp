// The innermost loop of every convolution and matrix product: a tile of sums, held in registers.
#pragma once

#include <array>
#include <vector>

#include "backend/cpu/jit/row_kernel.hpp"

namespace ingot::cpu {

/// The instruction that multiplies. Each takes its factors in words of four bytes, and sums into 32 bits.
enum class Multiplier : std::uint8_t {
  f32,
  bf16,
  u8_by_i8,  ///< VNNI.
  i16,       ///< For bytes without VNNI, whose own instruction would saturate.
};

constexpr std::int64_t word_bytes = 4;

/// The depth of a product is in segments, which are contiguous in the left operand: the taps of a convolution.
struct Tile {
  const std::byte* left;
  const std::int64_t* row_offsets;      ///< Bytes from `left`.
  const std::int64_t* segment_offsets;  ///< Bytes from the start of a row.
  std::int64_t segments;
  std::int64_t words;         ///< In each segment.
  const std::byte* right;     ///< For each word of the depth, one word for each column of the tile.
  const std::byte* initial;   ///< The sums to start from, or null for zeros.
  std::int64_t initial_step;  ///< Bytes between their rows.
  std::byte* sums;            ///< Dense.
  /// Memory to fetch meanwhile, and how far to move on with each word. The kernel leaves `ahead` where it got to.
  const std::byte* ahead;
  std::int64_t ahead_step;
};

/// Tiles of the full height, one below the other, whose sums go through the epilogue while they are in registers.
struct FinishedTiles {
  Tile tile;  ///< The first. Its `row_offsets` go on to the others, and it has no `sums`.
  std::int64_t count;
  const std::uint32_t* constants;
  std::array<Rows, RowKernel::max_streams> streams;  ///< They are used up.
};

/// A function of one `FinishedTiles*`, which returns whether the epilogue's alarm was raised. Empty if the registers
/// are too few, as with AVX2 they always are.
Code finishing_microkernel(Multiplier multiplier, int columns, const Formula& epilogue);

/// The most vectors that a tile has in a row.
int widest_tile();
/// The most rows of a tile with `vectors` in each.
int tallest_tile(int vectors);

/// The kernels for tiles of one width.
class Microkernels {
 public:
  /// Generated once in a process.
  static const Microkernels& of(Multiplier multiplier, int vectors);
  /// For at most half a vector of float32 columns, each of them `depth` contiguous words in `Tile::right`. They take no
  /// initial sums, and write up to half a vector past the end of their own.
  static Microkernels along_depth(int columns, int depth);

  std::int64_t height() const { return std::ssize(by_rows_); }
  void operator()(Tile& tile, std::int64_t rows) const { by_rows_[rows - 1].call<void>(&tile); }

 private:
  std::vector<Code> by_rows_;
};

}  // namespace ingot::cpu
