// What the kernels share that cut images into tiles. A generated struct W describes a window, and the tile of its
// results that one block makes.
#pragma once

#include "gemm_common.cuh"
#include "mma.cuh"

namespace ingot {

/// Stands for a step that a kernel can take in, but that the model does not have.
struct Absent {};
template <class G>
constexpr bool is_present = !is_same<G, Absent>;

struct Pixel {
  int image, y, x;

  Pixel moved(int down, int across) const { return {image, y + down, x + across}; }
  bool is_within(int2 size) const { return unsigned(y) < unsigned(size.y) && unsigned(x) < unsigned(size.x); }
  Pixel clamped(int2 size) const { return {image, max(min(y, size.y - 1), 0), max(min(x, size.x - 1), 0)}; }
  int row(int2 size) const { return (image * size.y + y) * size.x + x; }
};

template <class W>
struct Window {
  using Args = typename W::Args;
  static constexpr int kTaps = W::kTapsY * W::kTapsX;
  /// The inputs under a tile.
  static constexpr int kPatchY = (W::kTileY - 1) * W::kStrideY + (W::kTapsY - 1) * W::kDilationY + 1;
  static constexpr int kPatchX = (W::kTileX - 1) * W::kStrideX + (W::kTapsX - 1) * W::kDilationX + 1;

  static int2 input_size(const Args& args) { return {W::input_width(args), W::input_height(args)}; }
  static int2 output_size(const Args& args) { return {W::output_width(args), W::output_height(args)}; }

  /// The first result of a tile.
  static Pixel tile_at(const Args& args, unsigned turn) {
    const unsigned tile = in_cache_order(args.status, turn, W::tiles(args));
    const unsigned across = ceil_div(W::output_width(args), W::kTileX),
                   down = ceil_div(W::output_height(args), W::kTileY);
    return {int(tile / across / down), int(tile / across % down) * W::kTileY, int(tile % across) * W::kTileX};
  }

  static Pixel first_tap(const Args& args, Pixel result) {
    return {result.image, result.y * W::kStrideY - W::pad_y(args), result.x * W::kStrideX - W::pad_x(args)};
  }

  /// The result's row for its epilogue. Outside the image that is one past the last, which is never stored.
  static int output_row(const Args& args, Pixel result) {
    return result.is_within(output_size(args)) ? result.row(output_size(args)) : W::rows(args);
  }
};

}  // namespace ingot
