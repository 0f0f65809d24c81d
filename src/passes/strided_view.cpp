#include "passes/strided_view.hpp"

#include "ops/builder.hpp"
#include "ops/movement.hpp"
#include "ops/reshape_groups.hpp"
#include "passes/recognize/patterns.hpp"
#include "passes/storage.hpp"

namespace ingot {
namespace {

/// The axes of each group must lie as one axis would.
std::optional<Shape> reshaped_strides(std::span<const Dim> strides, const Shape& from, const Shape& to) {
  Shape result;
  for (const ReshapeGroup& group : reshape_groups(from, to)) {
    std::optional<Dim> unit;
    Dim count = 1;
    for (size_t axis = group.from.size(); axis-- > 0;) {
      if (group.from[axis] == 1) continue;
      if (!unit) unit = strides[axis];
      if (strides[axis] != *unit * count) return std::nullopt;
      count = count * group.from[axis];
    }
    for (const Dim& stride : strides_of(Shape(group.to.begin(), group.to.end()))) {
      result.push_back(stride * unit.value_or(0));
    }
    strides = strides.subspan(group.from.size());
  }
  return result;
}

}  // namespace

std::optional<StridedView> strided_view(Value x, Value base) {
  if (x == base || !is_view(x)) return StridedView{x, 0, strides_of(x.shape())};
  const Shape& from = x.operand(0).shape();
  auto view = strided_view(x.operand(0), base);
  if (!view) return std::nullopt;
  Shape& strides = view->strides;
  if (const auto* transpose = x.made_by<Transpose>()) {
    strides = permuted(strides, transpose->perm);
  } else if (const auto* slice = x.made_by<Slice>()) {
    for (size_t axis = 0; axis < from.size(); ++axis) {
      view->start = view->start + slice->starts[axis] * strides[axis];
      strides[axis] = strides[axis] * slice->steps[axis];
    }
  } else if (x.made_by<Broadcast>()) {
    for (size_t axis = 0; axis < from.size(); ++axis) {
      if (from[axis] != x.shape()[axis]) strides[axis] = strides[axis] * min(from[axis] - 1, 1);
    }
  } else if (strides == strides_of(from)) {
    strides = strides_of(x.shape());
  } else if (const auto reshaped = reshaped_strides(strides, from, x.shape())) {
    strides = *reshaped;
  } else {
    return std::nullopt;
  }
  return view;
}

bool stays_strided(Value x) {
  Value base = x;
  while (is_view(base)) {
    base = base.operand(0);
    if (!strided_view(x, base)) return false;
  }
  // Casts, other movement and constants of one element would be computed inside the step.
  return base.made_by<Parameter>() || base.made_by<Map>() || is_anchor(*base.node) ||
         (constant_of(base) && !scalar_of(base));
}

}  // namespace ingot
