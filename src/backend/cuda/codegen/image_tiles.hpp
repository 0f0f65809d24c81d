// What the generators of kernels over image_tiles.cuh share.
#pragma once

#include "backend/cuda/codegen/gemm.hpp"
#include "ops/window.hpp"

namespace ingot::cuda {

struct Extent2 {
  int64_t y, x;

  int64_t area() const { return y * x; }
  bool operator==(const Extent2&) const = default;
};

/// The window of a 2D convolution or pool, with the tensors on either side.
struct ImageWindow {
  explicit ImageWindow(const Node& anchor)
      : window(anchor.op.is<Conv>() ? anchor.op.as<Conv>()->window : anchor.op.as<Pool>()->window),
        input(anchor.inputs[0].shape()),
        output(anchor.result().shape()) {}

  Window window;
  Shape input, output;

  int64_t taps() const { return element_count(window.kernel); }
  Extent2 patch_under(Extent2 tile) const {
    return {(tile.y - 1) * window.strides[0] + window.span(0), (tile.x - 1) * window.strides[1] + window.span(1)};
  }
  Dim tiles(Extent2 tile) const { return output[0] * ceil_div(output[1], tile.y) * ceil_div(output[2], tile.x); }

  /// The members that `Window` in image_tiles.cuh reads.
  void write(SourceWriter& out, Extent2 tile) const {
    write_constants(out, {{"kTileY", tile.y},
                          {"kTileX", tile.x},
                          {"kTapsY", window.kernel[0]},
                          {"kTapsX", window.kernel[1]},
                          {"kStrideY", window.strides[0]},
                          {"kStrideX", window.strides[1]},
                          {"kDilationY", window.dilations[0]},
                          {"kDilationX", window.dilations[1]}});
    write_sizes(out, {{"input_height", input[1]},
                      {"input_width", input[2]},
                      {"output_height", output[1]},
                      {"output_width", output[2]},
                      {"pad_y", window.pads[0]},
                      {"pad_x", window.pads[1]},
                      {"tiles", tiles(tile)}});
  }
};

/// The epilogue of any anchor, with every axis but the last as rows.
inline loop::Loop lower_pixel_epilogue(const Graph& body) {
  const Shape& shape = body.outputs.front().shape();
  const std::span pixels(shape.data(), shape.size() - 1);
  return loop::lower_epilogue(body, {1, element_count(pixels), shape.back()}, [&](const Shape& at) {
    Shape index = loop::unravel(at[1], pixels);
    index.push_back(at[2]);
    return index;
  });
}

}  // namespace ingot::cuda
