#include "backend/cpu/products/winograd_choice.hpp"

#include <algorithm>

#include "backend/cpu/exact_ties.hpp"
#include "backend/cpu/kernel.hpp"
#include "backend/cpu/products/winograd_transforms.hpp"
#include "ops/window.hpp"
#include "passes/fuse.hpp"

namespace ingot::cpu {
namespace {

using winograd::tile_side;

bool suits_winograd(const Node& anchor, const Bindings& usual) {
  const auto* conv = anchor.op.as<Conv>();
  const Ints ones = {1, 1};
  if (!conv || conv->groups != 1 || conv->window.kernel != Ints{3, 3} || conv->window.strides != ones ||
      conv->window.dilations != ones || !is_static(anchor.inputs[1].shape())) {
    return false;
  }
  const int64_t outputs = anchor.inputs[1].shape().front().value();
  const int64_t channels = anchor.inputs[1].shape().back().value();
  if (std::min(channels, outputs) < 16 || channels > 1024) return false;
  const auto size = [&](size_t axis, int64_t guess) {
    return anchor.result().shape()[axis].bind(usual).constant().value_or(guess);
  };
  const int64_t pixels = size(0, 1) * size(1, 32) * size(2, 32);
  const int64_t tiles = size(0, 1) * divided_up(size(1, 32), tile_side) * divided_up(size(2, 32), tile_side);
  // The filter is four times as large, and a large one takes as long to fetch as a dozen tiles to multiply.
  const int64_t least_tiles = channels * outputs > 64 * 64 ? 12 : 4;
  return tiles >= least_tiles && pixels >= tiles * tile_side * tile_side / 2;
}

size_t spare_bytes(const Schedule& schedule) {
  constexpr size_t least = size_t{12} << 20U;
  size_t weights = 0;
  for (const Buffer& buffer : schedule.buffers) weights += buffer.constant.bytes().size();
  return std::max(least, weights / 16);
}

}  // namespace

std::vector<WinogradUse> choose_winograd_steps(const Schedule& schedule, const Bindings& usual) {
  const std::vector<bool> has_ties = needs_exact_ties(schedule);
  std::vector<std::pair<size_t, size_t>> candidates;
  for (size_t i = 0; i < schedule.steps.size(); ++i) {
    const Node* anchor = anchor_of(*schedule.steps[i].body);
    if (!anchor || has_ties[schedule.steps[i].output] || !suits_winograd(*anchor, usual)) continue;
    candidates.emplace_back(4 * sizeof(float) * element_count(anchor->inputs[1].shape()).value(), i);
  }
  // Small filters meet the largest images, so they save the most time for each byte.
  std::ranges::sort(candidates);
  std::vector<WinogradUse> chosen(schedule.steps.size());
  size_t spare = spare_bytes(schedule);
  for (const auto& [extra_bytes, step] : candidates) {
    chosen[step] = extra_bytes <= spare ? WinogradUse::kept_planes : WinogradUse::passing_planes;
    spare -= std::min(extra_bytes, spare);
  }
  return chosen;
}

}  // namespace ingot::cpu
