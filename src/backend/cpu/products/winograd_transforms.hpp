// Winograd's F(4 x 4, 3 x 3), which takes 36 multiplications where a convolution takes 144. Vectors run along channels.
#pragma once

#include <cstdint>

namespace ingot::cpu::winograd {

constexpr std::int64_t tile_side = 4;
constexpr std::int64_t patch_side = 6;
constexpr std::int64_t planes = patch_side * patch_side;

/// All steps count floats, and `channels` is at least a vector.
struct Transforms {
  /// From the pixels of a patch, in row-major order, to one row in each plane.
  void (*input)(const float* const* pixels, std::int64_t channels, float* to, std::int64_t plane_step);
  /// From nine taps of `count` numbers each, in whole vectors, to the six planes of one row.
  void (*filter)(const float* taps, std::int64_t tap_step, std::int64_t count, std::int64_t row, float* to,
                 std::int64_t plane_step);
  /// From one row in each plane to a tile, whose pixels in a line are dense. Sets `is_broken` if any is not finite.
  void (*output)(const float* from, std::int64_t plane_step, std::int64_t channels, float* to, std::int64_t line_step,
                 bool* is_broken);
};

/// For this processor, which has AVX2.
const Transforms& transforms();

}  // namespace ingot::cpu::winograd
