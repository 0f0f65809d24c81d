#include "passes/row_axes.hpp"

#include <algorithm>

#include "ops/attention.hpp"
#include "ops/effects.hpp"
#include "ops/elementwise.hpp"
#include "ops/host/csv.hpp"
#include "ops/host/examples.hpp"
#include "ops/host/hashing.hpp"
#include "ops/host/numbers.hpp"
#include "ops/host/regex.hpp"
#include "ops/host/tables.hpp"
#include "ops/host/text.hpp"
#include "ops/host/tokens.hpp"
#include "ops/matmul.hpp"
#include "ops/movement.hpp"
#include "ops/ordering_ops.hpp"
#include "ops/reduction.hpp"
#include "ops/sources.hpp"
#include "ops/suppression.hpp"
#include "ops/window.hpp"

namespace ingot {
namespace {

template <class... Ops>
bool is_any(const Op& op) {
  return (op.is<Ops>() || ...);
}

/// The same axis of the first `count` operands, where they have it.
OperandAxes same_axis(const Node& node, size_t axis, size_t count = std::numeric_limits<size_t>::max()) {
  OperandAxes axes(node.inputs.size());
  for (size_t i = 0; i < std::min(count, axes.size()); ++i) {
    if (axis < node.inputs[i].rank()) axes[i] = axis;
  }
  return axes;
}

OperandAxes gather_axes(const Node& node, size_t picked, size_t axis) {
  const size_t index_rank = node.inputs[1].rank();
  if (axis < picked) return {axis, std::nullopt};
  if (axis < picked + index_rank) return {std::nullopt, axis - picked};
  return {axis + 1 - index_rank, std::nullopt};
}

/// Whether an op that keeps its operands' axes in place does its work along this one.
bool works_along(const Node& node, int64_t axis) {
  const Op& op = node.op;
  const auto among = [&](const Ints& axes) { return std::ranges::count(axes, axis) > 0; };
  if (const auto* iota = op.as<Iota>()) return iota->axis == axis;
  if (const auto* softmax = op.as<Softmax>()) return softmax->axis == axis;
  if (const auto* scan = op.as<Scan>()) return scan->axis == axis;
  if (const auto* concat = op.as<Concat>()) return concat->axis == axis;
  if (const auto* reduce = op.as<Reduce>()) return among(reduce->axes);
  if (const auto* normalize = op.as<Normalize>()) return among(normalize->axes);
  if (const auto* slice = op.as<Slice>()) return slice->starts[axis] != 0 || slice->steps[axis] != 1;
  if (const auto* pad = op.as<Pad>()) return pad->before[axis] != 0 || pad->after[axis] != 0;
  if (is_any<TopK, DecodeRaw>(op)) return axis + 1 == std::ssize(node.result().shape());
  if (is_any<Attention, Pool, Suppress, Fingerprint, FindFeatures>(op)) return axis != 0;
  return !is_any<Map, Cast, Broadcast, Lookup, HashToBucket, MapText, StringLength, Substring, EqualStrings, RegexMatch,
                 RegexReplace, PrintNumbers, ParseNumbers, JoinStrings>(op);
}

}  // namespace

std::optional<OperandAxes> axes_beside(const Node& node, size_t axis) {
  const Op& op = node.op;
  const size_t axes_after = node.result().rank() - 1 - axis;
  if (const auto* transpose = op.as<Transpose>()) return OperandAxes{transpose->perm[axis]};
  if (const auto* gather = op.as<Gather>()) return gather_axes(node, gather->axis, axis);
  if (is_any<MatMul, SearchSorted>(op) && axes_after == 0) return OperandAxes{std::nullopt, axis};
  if (op.is<MatMul>()) return same_axis(node, axis, axes_after == 1 ? 1 : 2);
  if (op.is<SearchSorted>()) return same_axis(node, axis);
  if (is_any<After, DecodeCsv>(op)) return same_axis(node, axis, 1);
  if (is_any<Conv, DecodeFixedFeature>(op)) return axis == 0 ? std::optional(same_axis(node, 0, 1)) : std::nullopt;
  if (works_along(node, static_cast<int64_t>(axis))) return std::nullopt;
  return same_axis(node, axis);
}

}  // namespace ingot
