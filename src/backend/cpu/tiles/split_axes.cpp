#include <algorithm>

#include "backend/cpu/tiles/tiling.hpp"

namespace ingot::cpu {
namespace {

/// A proper factor of the axis's extent by which `index` divides its variable, or 0.
int64_t divisor_in(const Dim& index, const loop::Axis& axis) {
  const int64_t extent = axis.extent.value();
  for (const Term& term : index.terms()) {
    for (const AtomPtr& atom : term.factors) {
      if (atom->kind == Atom::Kind::symbol) continue;
      if (const int64_t inner = divisor_in(atom->left, axis)) return inner;
      if (atom->kind != Atom::Kind::floordiv) continue;
      const int64_t stride = atom->left.stride_of(axis.variable).value_or(0).constant().value_or(0);
      const int64_t divisor = atom->right.constant().value_or(0);
      const int64_t factor = stride > 0 && divisor % stride == 0 ? divisor / stride : 0;
      if (factor > 1 && factor < extent && extent % factor == 0) return factor;
    }
  }
  return 0;
}

/// Splits one of `axes`, which belong to `loop`, if one is divided.
bool split_one(loop::Loop& loop, std::vector<loop::Axis>& axes) {
  for (auto axis = axes.begin(); axis != axes.end(); ++axis) {
    int64_t factor = 0;
    for (const loop::Instruction& instruction : loop.code) {
      if (factor == 0) factor = divisor_in(instruction.position, *axis);
    }
    if (factor == 0) continue;
    const Dim whole = axis->variable;
    const auto part = [&](std::string_view suffix, int64_t extent) {
      return loop::Axis{Dim::symbol(format("{}_{}", whole, suffix), {0, extent - 1}), extent};
    };
    const loop::Axis high = part("high", axis->extent.value() / factor);
    const loop::Axis low = part("low", factor);
    // Phases may share a variable.
    const auto replace_in = [&](std::vector<loop::Axis>& list) {
      const auto found = std::ranges::find(list, whole, &loop::Axis::variable);
      if (found != list.end()) list.insert(list.erase(found), {high, low});
    };
    replace_in(loop.axes);
    for (loop::Phase& phase : loop.phases) replace_in(phase.axes);
    const Dim joined = high.variable * factor + low.variable;
    loop = loop::transformed(std::move(loop), [&](const Dim& index) { return index.substitute(whole, joined); });
    return true;
  }
  return false;
}

}  // namespace

loop::Loop split_divided_axes(loop::Loop loop) {
  const auto split_in_phase = [&](loop::Phase& phase) { return split_one(loop, phase.axes); };
  bool has_split = false;
  while (split_one(loop, loop.axes) || std::ranges::any_of(loop.phases, split_in_phase)) has_split = true;
  return has_split ? loop::merge_axes(std::move(loop)) : loop;
}

}  // namespace ingot::cpu
