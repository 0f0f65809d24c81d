// Ops that cut, join, pad and reorder tensors.
#include <algorithm>

#include "import/onnx/rows/run_time_sizes.hpp"
#include "import/onnx/table.hpp"
#include "ops/activations.hpp"
#include "ops/blocks.hpp"
#include "ops/coordinates.hpp"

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
  Shape sizes = given ? counts_of(b, given) : Shape();
  if (sizes.empty()) {
    // From opset 18 the last part may be smaller.
    const Dim& length = x.shape()[axis];
    sizes.assign(count, ceil_div(length, count));
    if (n.in_opset(Since{18})) sizes.back() = length - sizes.back() * (count - 1);
  }
  require(std::ssize(sizes) == count, "it has {} sizes for {} outputs", sizes.size(), count);
  return b.split(x, axis, sizes);
}

/// A step that arrives at run time makes the slice a lookup.
Value slice_by_lookup(Builder& b, Value x, int64_t axis, const Dim& first, const Dim& last, Value given_step) {
  const auto number = [&](const Dim& size) { return size_expr(b, size, DType::i64); };
  const Expr size = number(x.shape()[axis]);
  const Expr step = clamp(Expr(b, given_step).to(DType::i64), -max_extent, max_extent);
  b.checks.non_negative(b.count_of(abs(step)) - 1, "the step of a slice cannot be 0", {});
  const Expr backwards = (step < 0).to(DType::i64);
  const auto from_front = [&](const Expr& end) { return where(end < 0, end + size, end); };
  const Expr start = clamp(from_front(number(first)), 0, size - backwards);
  const Expr stop = clamp(from_front(number(last)), -backwards, size - backwards);
  const Expr count = max(((stop - start) * sign(step) + abs(step) - 1) / abs(step), 0);
  return b.gather(x, start + counting(b, DType::i64, b.count_of(count)) * step, axis);
}

Values slice(Builder& b, OnnxNode& n) {
  Value x = n.input(0);
  Ints axes = n.axis_list(n.attr_or_input("axes", 3, Since{10}), x.rank());
  const Shape starts = b.sizes_of(required(n.attr_or_input("starts", 1, Since{10}), "starts"));
  const Shape ends = b.sizes_of(required(n.attr_or_input("ends", 2, Since{10}), "ends"));
  if (axes.empty()) axes = first_integers(starts.size());
  Value steps = n.optional_input(4);
  if (!steps || element_count(steps.shape()) == 0) steps = b.broadcast_to(b.scalar(1, DType::i64), {std::ssize(axes)});
  require(ends.size() == starts.size() && axes.size() == starts.size() && axes.size() <= x.rank(),
          "its starts, ends and axes differ in number, or are more than the axes of {}", x.type());
  b.checks.equal(element_count(steps.shape()), std::ssize(axes), "it has {} steps for {} axes");
  std::vector<AxisRange> ranges;
  for (size_t i = 0; i < starts.size(); ++i) {
    const Value step = element_of(b, steps, static_cast<int64_t>(i));
    if (!constant_of(step)) {
      x = slice_by_lookup(b, x, axes[i], starts[i], ends[i], step);
      continue;
    }
    AxisRange& range = ranges.emplace_back(AxisRange{axes[i], starts[i], ends[i], b.sizes_of(step).front().value()});
    if (range.step > 0) continue;
    // Going backwards from before the axis, Python takes nothing and ONNX takes the first element.
    const Dim& size = x.shape()[range.axis];
    if (!starts[i].is_constant()) {
      range.start = max(starts[i], -size);
    } else if (starts[i].value() < 0) {
      range.start = max(size + std::max(starts[i].value(), -max_extent), 0);
    }
  }
  return {b.slice(x, ranges)};
}

Values pad(Builder& b, OnnxNode& n) {
  const Value x = n.input(0);
  const Ints axes = axes_or_all(n.axis_list(n.optional_input(3), x.rank()), x);
  const Shape amounts = b.sizes_of(required(n.attr_or_input("pads", 1, Since{11}), "pads"));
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
  const Value filler = fill ? b.cast(fill, x.dtype()) : b.constant(Tensor(x.dtype(), {}));
  // Cropping comes last, since it may reach into what the other end adds.
  const auto limited = [](Shape sizes, bool grows) {
    for (Dim& size : sizes) size = grows ? max(size, 0) : -max(-size, 0);
    return sizes;
  };
  const Value grown = b.pad(x, limited(before, true), limited(after, true), filler);
  return {b.pad(grown, limited(before, false), limited(after, false), filler)};
}

Values center_crop_pad(Builder& b, OnnxNode& n) {
  const Value x = n.input(0);
  const Shape sizes = counts_of(b, n.input(1));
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

Values reverse_sequence(Builder& b, OnnxNode& n) {
  const int64_t time_axis = n.integer("time_axis", 0);
  require(time_axis + n.integer("batch_axis", 1) == 1 && (time_axis == 0 || time_axis == 1),
          "its time and batch axes must be 0 and 1, in either order");
  const Value x = n.input(0);
  require(x.rank() >= 2, "{} has no time and batch axes", x.type());
  const auto own = [&](int64_t axis) { return counting(b, DType::i64, x.shape()[axis], 1 - axis); };
  const Expr length(b, along_axis(b, b.cast(n.input(1), DType::i64), 1 - time_axis, 2));
  Values places = {own(0), own(1)};
  places[time_axis] = where(own(time_axis) < length, length - 1 - own(time_axis), own(time_axis));
  return {gather_at_coordinates(b, x, places)};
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
    {"Tile", [](Builder& b, OnnxNode& n) -> Values { return {b.tile(n.input(0), counts_of(b, n.input(1)))}; }},
    {"ReverseSequence", reverse_sequence},
    {"DepthToSpace", blocks<depth_to_space>},
    {"SpaceToDepth", blocks<space_to_depth>},
});

}  // namespace

OnnxOps movement_ops() { return rows; }

}  // namespace ingot::onnx
