#include <algorithm>
#include <array>

#include "ops/matmul.hpp"
#include "ops/movement.hpp"
#include "ops/reduction.hpp"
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

/// transpose(reshape(transpose(x))) = reshape(transpose(x)), if the reshape only merges axes.
std::optional<Value> merge_transposes_past_reshape(Builder& b, const Match& m) {
  const auto* outer = m.op.as<Transpose>();
  const Value merged = outer ? m.inputs[0] : Value();
  if (!outer || !merged.made_by<Reshape>() || !merged.operand(0).made_by<Transpose>()) return std::nullopt;
  const Value moved = merged.operand(0);
  std::vector<Ints> parts(merged.rank());  // For each merged axis, the axes of x in it.
  Ints perm;
  auto next = moved.made_by<Transpose>()->perm.begin();
  for (const ReshapeGroup& group : reshape_groups(moved.shape(), merged.shape())) {
    const auto is_long = [](const Dim& size) { return size != 1; };
    const auto own = std::ranges::find_if(group.to, is_long);
    if (std::ranges::count_if(group.to, is_long) > 1) return std::nullopt;
    Ints& part = own == group.to.end() ? perm : parts[&*own - merged.shape().data()];
    part.insert(part.end(), next, next + std::ssize(group.from));
    next += std::ssize(group.from);
  }
  for (const int64_t axis : outer->perm) perm.insert(perm.end(), parts[axis].begin(), parts[axis].end());
  return b.reshape(b.transpose(moved.operand(0), perm), m.type.shape);
}

/// A product with shared weights does not care in which order its rows come, so a transpose of them can follow it.
std::optional<Value> sink_transpose_past_product(Builder& b, const Match& m) {
  if (!m.op.is<MatMul>() || !constant_of(m.inputs[1])) return std::nullopt;
  const Dim depth = m.inputs[0].shape().back();
  const Dim columns = m.type.shape.back();
  const bool is_merged = m.inputs[0].made_by<Reshape>() != nullptr;
  const Value moved = is_merged ? m.inputs[0].operand(0) : m.inputs[0];
  // One that a reshape follows may end as a copy, which should not grow.
  if (!moved.made_by<Transpose>() || element_count(m.inputs[1].shape()) != depth * columns ||
      (is_merged && !provably_non_negative(depth - columns))) {
    return std::nullopt;
  }
  Ints perm = moved.made_by<Transpose>()->perm;
  Shape rows = moved.operand(0).shape();
  Dim inner = 1;
  for (; inner != depth && !perm.empty() && perm.back() + 1 == std::ssize(perm); perm.pop_back(), rows.pop_back()) {
    inner = inner * rows.back();
  }
  if (inner != depth || depth == 0 || rows.empty()) return std::nullopt;
  perm.push_back(std::ssize(perm));
  rows.push_back(depth);
  const Value weights = b.with_rank(b.reshape(m.inputs[1], {depth, columns}), rows.size());
  return b.reshape(b.transpose(b.emit(m.op, {b.reshape(moved.operand(0), rows), weights}), perm), m.type.shape);
}

/// PyTorch's group norm flattens each group. With the axes kept apart, a transpose before it can pass.
std::optional<Value> unflatten_groups(Builder& b, const Match& m) {
  const auto* norm = m.op.as<Normalize>();
  if (!norm || m.type.rank() != 3 || norm->axes != Ints{2} || !m.inputs[0].made_by<Reshape>()) return std::nullopt;
  const Value image = m.inputs[0].operand(0);
  const int64_t groups = m.type.shape[1].constant().value_or(0);
  if (!image.made_by<Transpose>() || image.rank() < 3 || image.rank() >= max_rank || groups == 0 ||
      image.shape()[0] != m.type.shape[0] || !image.shape()[1].divisible_by(groups)) {
    return std::nullopt;
  }
  Shape shape = image.shape();
  shape[1] = shape[1] / groups;
  shape.insert(shape.begin() + 1, groups);
  Normalize grouped = *norm;
  while (grouped.axes.size() + 2 < shape.size()) grouped.axes.push_back(grouped.axes.back() + 1);
  return b.reshape(b.emit(grouped, {b.reshape(image, shape)}), m.type.shape);
}

/// A size that cannot be 1 is not repeated: it only gets another name.
std::optional<Value> drop_idle_broadcast(Builder& b, const Match& m) {
  const auto stays = [](const Dim& from, const Dim& to) { return from == to || provably_different(from, 1); };
  if (!m.op.is<Broadcast>() || !std::ranges::equal(m.inputs[0].shape(), m.type.shape, stays)) return std::nullopt;
  return b.reshape(m.inputs[0], m.type.shape);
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

constexpr auto rules =
    std::to_array<Rule>({sink_transpose_past_reshape, merge_transposes_past_reshape, sink_transpose_past_product,
                         unflatten_groups, drop_idle_broadcast, gather_by_slicing, shorten_slice});

}  // namespace

std::span<const Rule> view_rules() { return rules; }

}  // namespace ingot
