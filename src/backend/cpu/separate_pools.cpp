#include "backend/cpu/separate_pools.hpp"

#include "ops/window.hpp"

namespace ingot::cpu {
namespace {

void leave_alone(Window& window, size_t axis, const Dim& size) {
  window.kernel[axis] = window.strides[axis] = window.dilations[axis] = 1;
  window.pads[axis] = 0;
  window.output[axis] = size;
}

}  // namespace

bool is_worth_separating(const Op& op) {
  const auto* pool = op.as<Pool>();
  if (!pool || pool->fn != Fn::max || pool->window.rank() < 2) return false;
  const Window& window = pool->window;
  const int64_t taps = element_count(window.kernel);
  const int64_t lines_per_output = element_count(window.strides) / window.strides.back();
  return taps / 2 >= lines_per_output * window.kernel.back() + taps / window.kernel.back();
}

std::optional<Value> separate_pool(Builder& b, const Match& m) {
  if (!is_worth_separating(m.op)) return std::nullopt;
  Pool first = *m.op.as<Pool>();
  Pool second = first;
  const size_t last = first.window.rank() - 1;
  for (size_t axis = 0; axis < last; ++axis) leave_alone(first.window, axis, m.inputs[0].shape()[axis + 1]);
  leave_alone(second.window, last, first.window.output[last]);
  return b.emit(second, {b.emit(first, m.inputs)});
}

}  // namespace ingot::cpu
