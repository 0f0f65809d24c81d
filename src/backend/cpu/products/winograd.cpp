#include "backend/cpu/products/winograd.hpp"

#include "backend/cpu/processor.hpp"
#include "backend/cpu/products/winograd_transforms.hpp"
#include "backend/cpu/threads.hpp"

namespace ingot::cpu {
namespace {

using winograd::patch_side;
using winograd::planes;
using winograd::tile_side;

constexpr int64_t line_floats = cache_line / sizeof(float);
/// So many channels of a panel stay in cache while its six rows of planes are made.
constexpr int64_t passing_depth = 64;
constexpr int64_t tiles_finished_at_once = 4;
constexpr int64_t pixels_floats = tiles_finished_at_once * tile_side * tile_side * 64;

/// An odd number of cache lines, so that the planes do not all fall into the same sets.
int64_t plane_step(int64_t floats) { return (divided_up(floats, line_floats) | 1) * line_floats; }

int64_t width_of(const Panels& panels, int64_t panel) { return panels.row_bytes(panel) / word_bytes; }
int64_t channels_of(const Panels& panels) { return panels.words() / 9; }
int64_t plane_floats(const Panels& panels, int64_t panel) { return channels_of(panels) * width_of(panels, panel); }
int64_t start_of(const Panels& panels, int64_t panel, int64_t row = 0) {
  return planes * channels_of(panels) * panels.first_column(panel) + row * patch_side * plane_floats(panels, panel);
}

const float* taps_of(const Panels& panels, const std::byte* packed, int64_t panel) {
  return reinterpret_cast<const float*>(packed + panels.offset(0, panel) + panels.row_bytes(panel));
}

}  // namespace

Memory winograd_planes(const Panels& panels, const std::byte* packed) {
  const int64_t last = panels.count() - 1;
  Memory memory = allocate(sizeof(float) * (start_of(panels, last) + planes * plane_floats(panels, last)));
  any_task(panels.count() * patch_side, threads_for(static_cast<double>(panels.bytes())), [&](int64_t task, int) {
    const auto [panel, row] = std::div(task, patch_side);
    const int64_t floats = plane_floats(panels, panel);
    winograd::transforms().filter(taps_of(panels, packed, panel), floats, floats, row,
                                  reinterpret_cast<float*>(memory.get()) + start_of(panels, panel, row), floats);
    return false;
  });
  return memory;
}

Winograd::Winograd(Geometry geometry, Panels panels, Filter filter, Finisher finisher)
    : geometry_(std::move(geometry)),
      panels_(std::move(panels)),
      filter_(filter),
      finisher_(std::move(finisher)),
      kernels_(&Microkernels::of(Multiplier::f32, panels_.vectors_in(0))),
      last_panels_kernels_(&Microkernels::of(Multiplier::f32, panels_.vectors_in(panels_.count() - 1))),
      tiles_across_(divided_up(geometry_.axes[1].output, tile_side)),
      tiles_down_(divided_up(geometry_.axes[0].output, tile_side)),
      tiles_(geometry_.images * tiles_down_ * tiles_across_),
      threads_(threads_for(static_cast<double>(tiles_ * geometry_.channels * panels_.columns()))),
      is_one_block_(threads_ > 1 && tiles_ < 12 * threads_ && geometry_.channels * panels_.columns() > 32 * 32),
      zeros_(rounded_up(geometry_.channels, line_floats)) {
  // Each block pays for the planes that are made in the call.
  const int64_t most_tiles = filter.planes ? 36 : 72;
  block_tiles_ = is_one_block_ ? tiles_ : even_share(divided_up(tiles_, threads_), most_tiles, kernels_->height());
  for (int64_t tile = 0; tile < block_tiles_; ++tile) row_offsets_.push_back(tile * zeros_ * word_bytes);
  inputs_step_ = plane_step(block_tiles_ * zeros_);
  sums_step_ = plane_step(block_tiles_ * width_of(panels_, 0));
  depth_ = filter.planes ? geometry_.channels : even_share(geometry_.channels, passing_depth, 1);
  filter_floats_ = filter.planes ? 0 : patch_side * plane_step(depth_ * width_of(panels_, 0));
  own_floats_ = filter_floats_ + pixels_floats + (is_one_block_ ? 0 : planes * (inputs_step_ + sums_step_));
  shared_floats_ = is_one_block_ ? planes * (inputs_step_ + panels_.count() * sums_step_) : 0;
}

Winograd::Corner Winograd::corner_of(int64_t tile) const {
  const auto [strip, across] = std::div(tile, tiles_across_);
  const auto [image, down] = std::div(strip, tiles_down_);
  return {image, down * tile_side, across * tile_side};
}

void Winograd::transform_inputs(const Block& block, int64_t tile, const float* input, const float* zeros) const {
  const Geometry::Axis& down = geometry_.axes[0];
  const Geometry::Axis& across = geometry_.axes[1];
  const Corner corner = corner_of(block.first + tile);
  std::array<const float*, planes> pixels;
  for (int64_t i = 0; i < patch_side; ++i) {
    const int64_t y = corner.y + i - down.pad;
    const int64_t line = (corner.image * down.input + y) * across.input;
    const std::uint64_t width = y >= 0 && y < down.input ? across.input : 0;
#pragma GCC unroll 6
    for (int64_t k = 0; k < patch_side; ++k) {
      const int64_t x = corner.x + k - across.pad;
      pixels[i * patch_side + k] =
          static_cast<std::uint64_t>(x) < width ? input + (line + x) * geometry_.channels : zeros;
    }
  }
  winograd::transforms().input(pixels.data(), geometry_.channels, block.inputs + tile * zeros_, inputs_step_);
}

void Winograd::multiply(const Block& block, int64_t panel, int64_t first_row, int64_t end_row) const {
  for (int64_t channel = 0; channel < geometry_.channels; channel += depth_) {
    for (int64_t row = first_row; row < end_row; ++row) multiply_row(block, panel, row, channel);
  }
}

void Winograd::multiply_row(const Block& block, int64_t panel, int64_t row, int64_t channel) const {
  const Microkernels& kernels = panel + 1 == panels_.count() ? *last_panels_kernels_ : *kernels_;
  const int64_t width = width_of(panels_, panel);
  const int64_t tap_step = plane_floats(panels_, panel);
  const int64_t no_offset = 0;
  Tile tile{};
  tile.segment_offsets = &no_offset;
  tile.segments = 1;
  tile.words = std::min(depth_, geometry_.channels - channel);
  tile.initial_step = width * word_bytes;
  tile.ahead_step = std::min<int64_t>(divided_up(width * word_bytes * kernels.height(), block.tiles), cache_line);
  const int64_t floats = tile.words * width;
  const int64_t step = filter_.planes ? floats : plane_step(floats);
  const float* filter = filter_.planes ? filter_.planes + start_of(panels_, panel, row) : block.filter;
  const float* taps = taps_of(panels_, filter_.packed, panel) + channel * width;
  if (!filter_.planes) {
    winograd::transforms().filter(taps, tap_step, floats, row, block.filter, step);
    tile.ahead_step = divided_up(tile.ahead_step, 4);
  }
  const float* next_taps = channel + depth_ < geometry_.channels ? taps + floats : taps + floats + 8 * tap_step + width;
  for (int64_t plane = row * patch_side; plane < (row + 1) * patch_side; ++plane, filter += step) {
    tile.left = reinterpret_cast<const std::byte*>(block.inputs + plane * inputs_step_ + channel);
    tile.right = reinterpret_cast<const std::byte*>(filter);
    // Each plane fetches the next one, or else a quarter of one of the next nine taps.
    tile.ahead = reinterpret_cast<const std::byte*>(
        filter_.planes ? filter + step : next_taps + plane / 4 * tap_step + plane % 4 * floats / 4);
    for (int64_t first = 0; first < block.tiles; first += kernels.height()) {
      tile.row_offsets = &row_offsets_[first];
      tile.sums = reinterpret_cast<std::byte*>(block.sums + plane * sums_step_ + first * width);
      tile.initial = channel > 0 ? tile.sums : nullptr;
      kernels(tile, std::min(kernels.height(), block.tiles - first));
    }
  }
}

bool Winograd::finish(const Block& block, int64_t first, int64_t end, int64_t panel, const Operands& operands) const {
  const int64_t height = geometry_.axes[0].output;
  const int64_t length = geometry_.axes[1].output;
  const int64_t width = width_of(panels_, panel);
  const int64_t line_step = tiles_finished_at_once * tile_side * width;
  bool is_broken = false;
  for (int64_t tile = first; tile < end;) {
    const Corner corner = corner_of(block.first + tile);
    const int64_t count = std::min({tiles_finished_at_once, end - tile, tiles_across_ - corner.x / tile_side});
    for (int64_t i = 0; i < count; ++i, ++tile) {
      winograd::transforms().output(block.sums + tile * width, sums_step_, width, block.pixels + i * tile_side * width,
                                    line_step, &is_broken);
    }
    for (int64_t y = corner.y; y < std::min(corner.y + tile_side, height); ++y) {
      is_broken |=
          finisher_(operands, {block.pixels + (y - corner.y) * line_step, width * word_bytes},
                    (corner.image * height + y) * length + corner.x, std::min(count * tile_side, length - corner.x),
                    panels_.first_column(panel), panels_.columns_in(panel));
    }
  }
  return is_broken;
}

bool Winograd::run(const Operands& operands, const float* input) const {
  std::fill_n(reinterpret_cast<float*>(operands.scratch), zeros_, 0.0F);
  return !(is_one_block_ ? run_together(operands, input) : run_apart(operands, input));
}

bool Winograd::run_apart(const Operands& operands, const float* input) const {
  auto* zeros = reinterpret_cast<float*>(operands.scratch);
  return any_task(threads_, threads_, [&](int64_t share, int thread) {
    float* filter = zeros + zeros_ + thread * own_floats_;
    float* pixels = filter + filter_floats_;
    float* inputs = pixels + pixels_floats;
    const int64_t end = tiles_ * (share + 1) / threads_;
    bool is_broken = false;
    for (int64_t first = tiles_ * share / threads_; first < end && !is_broken; first += block_tiles_) {
      const Block block{first, std::min(block_tiles_, end - first), inputs, inputs + planes * inputs_step_, pixels,
                        filter};
      for (int64_t tile = 0; tile < block.tiles; ++tile) transform_inputs(block, tile, input, zeros);
      for (int64_t panel = 0; panel < panels_.count(); ++panel) {
        multiply(block, panel, 0, patch_side);
        is_broken |= finish(block, 0, block.tiles, panel, operands);
      }
    }
    return is_broken;
  });
}

bool Winograd::run_together(const Operands& operands, const float* input) const {
  auto* zeros = reinterpret_cast<float*>(operands.scratch);
  float* inputs = zeros + zeros_ + threads_ * own_floats_;
  const auto block = [&](int64_t panel, int thread) {
    float* own = zeros + zeros_ + thread * own_floats_;
    return Block{0, tiles_, inputs, inputs + planes * (inputs_step_ + panel * sums_step_), own + filter_floats_, own};
  };
  any_task(tiles_, threads_, [&](int64_t tile, int thread) {
    transform_inputs(block(0, thread), tile, input, zeros);
    return false;
  });
  any_task(panels_.count() * patch_side, threads_, [&](int64_t task, int thread) {
    const auto [panel, row] = std::div(task, patch_side);
    multiply(block(panel, thread), panel, row, row + 1);
    return false;
  });
  return any_task(tiles_ * panels_.count(), threads_, [&](int64_t task, int thread) {
    const auto [tile, panel] = std::div(task, panels_.count());
    return finish(block(panel, thread), tile, tile + 1, panel, operands);
  });
}

}  // namespace ingot::cpu
