// Ops that cut, join, pad and reorder tensors.
#include <algorithm>

#include "import/onnx/table.hpp"
#include "ops/blocks.hpp"

namespace ingot::onnx {
namespace {

Value required(Value x, std::string_view what) {
  require(static_cast<bool>(x), "it lacks '{}'", what);
  return x;
}

Values transpose(Builder& b, OnnxNode& n) {
  const Value x = n.input(0);
  Ints reversed = first_integers(x.rank());
  std::ranges::reverse(reversed);
  return {b.transpose(x, n.optional_attr<Ints>("perm").value_or(reversed))};
}

Values concat(Builder& b, OnnxNode& n) {
  Values parts = n.inputs();
  // Exporters leave empty parts whose other sizes do not match, and ONNX Runtime skips them.
  const auto is_empty = [](Value part) { return element_count(part.shape()) == 0; };
  if (!std::ranges::all_of(parts, is_empty)) std::erase_if(parts, is_empty);
  return {b.concat(parts, n.attr<int64_t>("axis"))};
}

Values split(Builder& b, OnnxNode& n) {
  const Value x = n.input(0);
  const int64_t axis = normalized_axis(n.integer("axis", 0), x.rank());
  const auto count = static_cast<int64_t>(n.output_count());
  require(n.integer("num_outputs", count) == count, "num_outputs differs from its {} outputs", count);
  const Value given = n.attr_or_input("split", 1, Since{13});
  Shape sizes = given ? required_contents(given, "the list of sizes") : Shape();
  if (sizes.empty()) {
    // From opset 18 the last part may be smaller.
    const Dim& length = x.shape()[axis];
    sizes.assign(count, ceil_div(length, count));
    if (n.in_opset(Since{18})) sizes.back() = length - sizes.back() * (count - 1);
  }
  require(std::ssize(sizes) == count, "it has {} sizes for {} outputs", sizes.size(), count);
  return b.split(x, axis, sizes);
}

Values slice(Builder& b, OnnxNode& n) {
  const Shape starts = required_contents(required(n.attr_or_input("starts", 1, Since{10}), "starts"), "the start");
  const Shape ends = required_contents(required(n.attr_or_input("ends", 2, Since{10}), "ends"), "the end");
  Ints axes = ints_or_none(n.attr_or_input("axes", 3, Since{10}), "the list of axes");
  Ints steps = ints_or_none(n.optional_input(4), "the step");
  if (axes.empty()) axes = first_integers(starts.size());
  if (steps.empty()) steps.assign(starts.size(), 1);
  require(ends.size() == starts.size() && axes.size() == starts.size() && steps.size() == starts.size(),
          "its starts, ends, axes and steps differ in number");
  const Value x = n.input(0);
  std::vector<AxisRange> ranges;
  for (size_t i = 0; i < starts.size(); ++i) {
    AxisRange& range = ranges.emplace_back(AxisRange{axes[i], starts[i], ends[i], steps[i]});
    if (range.step > 0 || !starts[i].is_constant() || starts[i].value() >= 0) continue;
    // Going backwards from before the axis, Python takes nothing and ONNX takes the first element.
    range.start = max(x.shape()[normalized_axis(range.axis, x.rank())] + std::max(starts[i].value(), -max_extent), 0);
  }
  return {b.slice(x, ranges)};
}

Values pad(Builder& b, OnnxNode& n) {
  const Value x = n.input(0);
  const Shape amounts = required_contents(required(n.attr_or_input("pads", 1, Since{11}), "pads"), "the padding");
  const Ints axes = axes_or_all(ints_or_none(n.optional_input(3), "the list of axes"), x);
  require(amounts.size() == 2 * axes.size(), "{} amounts of padding do not fit {} axes", amounts.size(), axes.size());
  Shape before(x.rank(), 0);
  Shape after(x.rank(), 0);
  for (size_t i = 0; i < axes.size(); ++i) {
    const int64_t axis = normalized_axis(axes[i], x.rank());
    before[axis] = amounts[i];
    after[axis] = amounts[axes.size() + i];
  }
  const Value fill = n.attr_or_input("value", 2, Since{11});
  const auto mode = n.choice<std::optional<PadMode>>(
      "mode",
      {{"constant", std::nullopt}, {"reflect", PadMode::reflect}, {"edge", PadMode::edge}, {"wrap", PadMode::wrap}});
  if (mode) return {b.pad(x, before, after, *mode)};
  return {b.pad(x, before, after, fill ? b.cast(fill, x.dtype()) : b.scalar(0, x.dtype()))};
}

Values center_crop_pad(Builder& b, OnnxNode& n) {
  const Value x = n.input(0);
  const Shape sizes = required_contents(n.input(1), "the new shape");
  const Ints axes = axes_or_all(n.ints("axes"), x);
  require(sizes.size() == axes.size(), "{} sizes do not fit {} axes", sizes.size(), axes.size());
  Shape before(x.rank(), 0);
  Shape after(x.rank(), 0);
  for (size_t i = 0; i < axes.size(); ++i) {
    const int64_t axis = normalized_axis(axes[i], x.rank());
    const Dim growth = sizes[i] - x.shape()[axis];
    before[axis] = max(growth, 0) / 2 - max(-growth, 0) / 2;
    after[axis] = growth - before[axis];
  }
  return {b.pad(x, before, after, 0)};
}

template <Value (*rearrange)(Builder&, Value, int64_t, BlockOrder)>
Values blocks(Builder& b, OnnxNode& n) {
  const auto order =
      n.choice<BlockOrder>("mode", {{"DCR", BlockOrder::block_major}, {"CRD", BlockOrder::channel_major}});
  return {b.move_axis(rearrange(b, b.move_axis(n.input(0), 1, -1), n.attr<int64_t>("blocksize"), order), -1, 1)};
}

constexpr auto rows = std::to_array<OnnxOp>({
    {"Transpose", transpose},
    {"Concat", concat},
    {"Split", split},
    {"Slice", slice},
    {"Pad", pad},
    {"CenterCropPad", center_crop_pad},
    {"Tile",
     [](Builder& b, OnnxNode& n) -> Values {
       return {b.tile(n.input(0), required_contents(n.input(1), "the number of repeats"))};
     }},
    {"DepthToSpace", blocks<depth_to_space>},
    {"SpaceToDepth", blocks<space_to_depth>},
});

}  // namespace

OnnxOps movement_ops() { return rows; }

}  // namespace ingot::onnx
