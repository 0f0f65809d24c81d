#include <algorithm>
#include <array>

#include "ops/movement.hpp"
#include "ops/reshape_groups.hpp"
#include "passes/rules.hpp"

namespace ingot {
namespace {

/// reshape(transpose(x)) = transpose(reshape(x)), if the axes that the reshape merges are neighbours in x too.
std::optional<Value> sink_transpose_past_reshape(Builder& b, const Match& m) {
  const auto* transpose = m.op.is<Reshape>() ? m.inputs[0].made_by<Transpose>() : nullptr;
  if (!transpose) return std::nullopt;
  const Value x = m.inputs[0].operand(0);
  const auto is_idle = [&](int64_t axis) { return x.shape()[axis] == 1; };
  Ints axes_of_x = first_integers(x.rank());
  std::erase_if(axes_of_x, is_idle);
  Ints homes;  // For each axis of the result, the first axis of x in its group.
  auto next = transpose->perm.begin();
  for (const ReshapeGroup& group : reshape_groups(m.inputs[0].shape(), m.type.shape)) {
    Ints axes(next, next + std::ssize(group.from));
    next += std::ssize(group.from);
    std::erase_if(axes, is_idle);
    if (!axes.empty() && std::ranges::search(axes_of_x, axes).empty()) return std::nullopt;
    const int64_t previous = homes.empty() ? 0 : homes.back();
    homes.resize(homes.size() + group.to.size(), axes.empty() ? previous : axes.front());
    if (axes.empty() && element_count(group.to) != 1) return std::nullopt;
  }
  Ints order = first_integers(homes.size());
  std::ranges::stable_sort(order, {}, [&](int64_t axis) { return homes[axis]; });
  return b.transpose(b.reshape(x, permuted(m.type.shape, order)), inverse_permutation(order));
}

/// Picking one constant place is a slice, which needs no test of the index and can be read in place.
std::optional<Value> gather_by_slicing(Builder& b, const Match& m) {
  const auto* gather = m.op.as<Gather>();
  const auto place =
      gather && is_numeric(m.type.dtype) && scalar_of(m.inputs[1]) ? contents_of(m.inputs[1]) : std::nullopt;
  if (!place || !provably_non_negative(place->front()) ||
      !provably_non_negative(m.inputs[0].shape()[gather->axis] - 1 - place->front())) {
    return std::nullopt;
  }
  return b.reshape(b.narrow(m.inputs[0], gather->axis, place->front(), 1), m.type.shape);
}

/// A slice that takes everything is nothing, and one that lies within a part of a concat is a slice of that part.
std::optional<Value> shorten_slice(Builder& b, const Match& m) {
  if (!m.op.is<Slice>()) return std::nullopt;
  Slice slice = *m.op.as<Slice>();
  const Value x = m.inputs[0];
  if (slice.sizes == x.shape() && slice.steps == Ints(x.rank(), 1)) return x;
  const auto* concat = x.made_by<Concat>();
  if (!concat || slice.steps[concat->axis] != 1) return std::nullopt;
  Dim& start = slice.starts[concat->axis];
  for (const Value& part : x.node->inputs) {
    const Dim& size = part.shape()[concat->axis];
    if (provably_non_negative(start) && provably_non_negative(size - start - slice.sizes[concat->axis])) {
      return b.emit(slice, {part});
    }
    start = start - size;
  }
  return std::nullopt;
}

constexpr auto rules = std::to_array<Rule>({sink_transpose_past_reshape, gather_by_slicing, shorten_slice});

}  // namespace

std::span<const Rule> view_rules() { return rules; }

}  // namespace ingot
