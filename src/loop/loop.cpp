#include "loop/loop.hpp"

#include <algorithm>

#include "loop/writer.hpp"

namespace ingot::loop {
namespace {

bool walks_as_one(const Loop& loop, const Axis& outer, const Axis& inner) {
  const auto fits = [&](const Dim& position) {
    const auto outer_stride = position.stride_of(outer.variable);
    const auto inner_stride = position.stride_of(inner.variable);
    return outer_stride && inner_stride && *outer_stride == *inner_stride * inner.extent;
  };
  return std::ranges::all_of(
             loop.code,
             [&](const Instruction& i) { return fits(i.position) && std::ranges::all_of(i.guards, fits); }) &&
         std::ranges::all_of(loop.phases,
                             [&](const Phase& phase) { return !phase.store || fits(phase.store->position); });
}

void rewrite_in_place(Loop& loop, const std::function<Dim(const Dim&)>& rewrite) {
  for (Axis& axis : loop.axes) axis.extent = rewrite(axis.extent);
  for (Instruction& instruction : loop.code) {
    instruction.position = rewrite(instruction.position);
    for (Dim& guard : instruction.guards) guard = rewrite(guard);
    std::erase_if(instruction.guards, provably_non_negative);
  }
  for (Phase& phase : loop.phases) {
    for (Axis& axis : phase.axes) axis.extent = rewrite(axis.extent);
    if (phase.store) phase.store->position = rewrite(phase.store->position);
  }
}

void replace(Loop& loop, const Dim& variable, const Dim& value) {
  rewrite_in_place(loop, [&](const Dim& dim) { return dim.substitute(variable, value); });
}

/// Gives the variable the bounds of its new extent, so that positions simplify further.
void resize(Loop& loop, Axis& axis, const Dim& extent) {
  const Axis old = std::exchange(axis, make_axis(axis.variable.atom()->text, extent));
  replace(loop, old.variable, axis.variable);
}

void merge(Loop& loop, std::vector<Axis>& axes, size_t keep_last) {
  const auto remove = [&](size_t i) {
    replace(loop, axes[i].variable, 0);
    axes.erase(axes.begin() + static_cast<std::ptrdiff_t>(i));
  };
  for (size_t i = axes.size() - keep_last; i-- > 0;) {
    if (axes[i].extent == 1) remove(i);
  }
  for (size_t i = axes.size() - keep_last; i-- > 1;) {
    if (!walks_as_one(loop, axes[i - 1], axes[i])) continue;
    // Widen first: within the inner axis's old bounds, a guard could seem to hold everywhere.
    resize(loop, axes[i], axes[i - 1].extent * axes[i].extent);
    remove(i - 1);
  }
}

}  // namespace

bool varies_with(const Loop& loop, Id id, const Dim& variable) {
  std::vector<bool> is_read(id + 1);
  is_read[id] = true;
  for (Id next = id + 1; next-- > 0;) {
    if (!is_read[next]) continue;
    if (loop.code[next].position.depends_on(variable)) return true;
    for (const Id operand : loop.code[next].operands) is_read[operand] = true;
  }
  return false;
}

Loop transformed(Loop loop, const std::function<Dim(const Dim&)>& rewrite) {
  rewrite_in_place(loop, rewrite);
  return loop;
}

Loop merge_axes(Loop loop, size_t keep_last) {
  merge(loop, loop.axes, keep_last);
  for (Phase& phase : loop.phases) {
    const std::vector<Axis> before = phase.axes;
    merge(loop, phase.axes, 0);
    if (!before.empty() && phase.axes.empty()) phase.axes = {before.front()};  // A reduction keeps an axis to run over.
  }
  return loop;
}

Loop specialized(const Loop& loop, const Bindings& bindings) {
  Loop result = transformed(loop, [&](const Dim& dim) { return dim.bind(bindings); });
  for (Axis& axis : result.axes) resize(result, axis, Dim(axis.extent));
  for (Phase& phase : result.phases) {
    for (Axis& axis : phase.axes) resize(result, axis, Dim(axis.extent));
  }
  return merge_axes(std::move(result));
}

}  // namespace ingot::loop
