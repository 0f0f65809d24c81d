// Builder: the ops that rearrange elements.
#include <algorithm>

#include "ops/builder.hpp"
#include "ops/movement.hpp"

namespace ingot {
namespace {

Slice whole_of(Value x) { return {Shape(x.rank(), 0), Ints(x.rank(), 1), x.shape()}; }

/// One end of a Python slice, as a place in [lowest, size + lowest].
Dim slice_end(Dim end, const Dim& size, int64_t lowest) {
  // Exporters write "to the end" as the limits of int64.
  if (end.is_constant()) end = std::clamp(end.value(), -max_extent - 2, max_extent + 1);
  const Dim is_negative = min(max(-end, 0), 1);
  if (end.is_constant() && std::abs(end.value()) >= max_extent) return end.value() < 0 ? Dim(lowest) : size + lowest;
  return min(max(end + is_negative * size, lowest), size + lowest);
}

}  // namespace

Value Builder::reshape(Value x, Shape shape) {
  if (const auto open = std::ranges::find(shape, Dim(-1)); open != shape.end()) {
    *open = 1;
    require(std::ranges::count(shape, Dim(-1)) == 0, "only one size of a new shape may be -1");
    *open = element_count(x.shape()) / element_count(shape);
  }
  if (shape == x.shape()) return x;
  return emit(Reshape{std::move(shape)}, {x});
}

Value Builder::transpose(Value x, Ints perm) {
  for (int64_t& axis : perm) axis = normalized_axis(axis, x.rank());
  return perm == first_integers(x.rank()) ? x : emit(Transpose{std::move(perm)}, {x});
}

Value Builder::move_axis(Value x, int64_t from, int64_t to) {
  from = normalized_axis(from, x.rank());
  Ints perm = first_integers(x.rank());
  perm.erase(perm.begin() + from);
  perm.insert(perm.begin() + normalized_axis(to, x.rank()), from);
  return transpose(x, perm);
}

Value Builder::unsqueeze(Value x, const Ints& axes) {
  Shape shape = x.shape();
  const Ints places = normalized_axes(axes, x.rank() + axes.size());
  require(places.size() == axes.size(), "the axes {} repeat", axes);
  for (const int64_t axis : places) shape.insert(shape.begin() + axis, 1);
  return reshape(x, shape);
}

Value Builder::squeeze(Value x, const Ints& axes) {
  Shape shape = x.shape();
  const Ints places = normalized_axes(axes, x.rank());
  for (auto axis = places.rbegin(); axis != places.rend(); ++axis) {
    checks.equal(shape[*axis], 1, "an axis of size {} cannot be squeezed, only one of size {}");
    shape.erase(shape.begin() + *axis);
  }
  return reshape(x, shape);
}

Value Builder::squeeze_all(Value x) {
  Shape shape = x.shape();
  std::erase(shape, Dim(1));
  for (const Dim& size : shape) {
    checks.non_negative(ingot::max(size - 2, -size), "a size of {} would change the rank: name the axes to squeeze",
                        {size});
  }
  return reshape(x, shape);
}

Value Builder::with_rank(Value x, size_t rank) {
  require(x.rank() <= rank, "{} has more than {} axes", x.type(), rank);
  return unsqueeze(x, first_integers(rank - x.rank()));
}

Value Builder::broadcast_to(Value x, const Shape& shape) {
  x = with_rank(x, shape.size());
  return shape == x.shape() ? x : emit(Broadcast{shape}, {x});
}

Value Builder::slice(Value x, const std::vector<AxisRange>& ranges) {
  Slice op = whole_of(x);
  for (const AxisRange& range : ranges) {
    require(range.step != 0, "the step of a slice cannot be 0");
    const int64_t axis = normalized_axis(range.axis, x.rank());
    const int64_t step = std::clamp(range.step, -max_extent, max_extent);
    const Dim& size = x.shape()[axis];
    const bool forward = step > 0;
    const Dim start = slice_end(range.start.value_or(forward ? 0 : max_extent), size, forward ? 0 : -1);
    const Dim stop = slice_end(range.stop.value_or(forward ? max_extent : -max_extent), size, forward ? 0 : -1);
    op.starts[axis] = start;
    op.steps[axis] = step;
    op.sizes[axis] = ingot::max(ceil_div(forward ? stop - start : start - stop, std::abs(step)), 0);
  }
  return op.sizes == x.shape() && op.steps == whole_of(x).steps ? x : emit(op, {x});
}

Value Builder::narrow(Value x, int64_t axis, const Dim& start, const Dim& size) {
  axis = normalized_axis(axis, x.rank());
  const Dim& length = x.shape()[axis];
  for (const Dim& margin : {start, size, length - start - size}) {
    checks.non_negative(margin, "{} elements from place {} do not fit in an axis of size {}", {size, start, length});
  }
  if (size == length) return x;
  Slice op = whole_of(x);
  op.starts[axis] = start;
  op.sizes[axis] = size;
  return emit(op, {x});
}

Values Builder::split(Value x, int64_t axis, const Shape& sizes) {
  Values parts;
  Dim start = 0;
  for (const Dim& size : sizes) {
    parts.push_back(narrow(x, axis, start, size));
    start = start + size;
  }
  checks.equal(start, x.shape()[normalized_axis(axis, x.rank())],
               "parts that add up to {} do not fill an axis of size {}");
  return parts;
}

Value Builder::reverse(Value x, const Ints& axes) {
  std::vector<AxisRange> ranges;
  for (const int64_t axis : axes) ranges.push_back({.axis = axis, .step = -1});
  return slice(x, ranges);
}

Value Builder::concat(const Values& parts, int64_t axis) {
  require(!parts.empty(), "there is nothing to join");
  axis = normalized_axis(axis, parts.front().rank());
  return parts.size() == 1 ? parts.front() : emit(Concat{axis}, parts);
}

Value Builder::stack(const Values& parts, int64_t axis) {
  Values slabs;
  for (const Value& part : parts) slabs.push_back(unsqueeze(part, {axis}));
  return concat(slabs, axis);
}

Value Builder::tile(Value x, const Shape& repeats) {
  require(repeats.size() == x.rank(), "the repeats {} do not fit {}", repeats, x.type());
  for (int64_t axis = 0; axis < std::ssize(repeats); ++axis) {
    if (repeats[axis] == 1) continue;
    Shape copies = x.shape();
    Shape merged = x.shape();
    copies.insert(copies.begin() + axis, repeats[axis]);
    merged[axis] = merged[axis] * repeats[axis];
    x = reshape(broadcast_to(unsqueeze(x, {axis}), copies), merged);
  }
  return x;
}

/// Cuts off what the negative amounts ask for, and makes them 0.
Value Builder::crop(Value x, Shape& before, Shape& after) {
  require(before.size() == x.rank() && after.size() == x.rank(), "the padding does not fit {}", x.type());
  for (int64_t axis = 0; axis < std::ssize(before); ++axis) {
    const Dim head = ingot::max(-before[axis], 0);
    const Dim tail = ingot::max(-after[axis], 0);
    x = narrow(x, axis, head, x.shape()[axis] - head - tail);
    before[axis] = ingot::max(before[axis], 0);
    after[axis] = ingot::max(after[axis], 0);
  }
  return x;
}

Value Builder::pad(Value x, Shape before, Shape after, Operand fill) {
  x = crop(x, before, after);
  if (before == Shape(x.rank(), 0) && before == after) return x;
  const Value filler = fill.value                   ? reshape(fill.value, {})
                       : x.dtype() == DType::string ? constant(Tensor(DType::string, {}))
                                                    : scalar(fill.number, x.dtype());
  return emit(Pad{std::move(before), std::move(after)}, {x, filler});
}

Value Builder::pad(Value x, Shape before, Shape after, PadMode mode) {
  x = crop(x, before, after);
  for (int64_t axis = 0; axis < std::ssize(before); ++axis) {
    if (before[axis] == 0 && after[axis] == 0) continue;
    const Dim size = x.shape()[axis];
    const auto number = [&](const Dim& value) { return size_value(value, DType::i32); };
    Value place = sub(iota(DType::i32, {before[axis] + size + after[axis]}), number(before[axis]));
    if (mode == PadMode::edge) {
      place = clamp(place, 0, number(size - 1));
    } else if (mode == PadMode::wrap) {
      place = apply(Fn::floor_mod, {place, number(size)});
    } else {
      const bool repeats_edge = mode == PadMode::symmetric;
      const Dim period = repeats_edge ? 2 * size : ingot::max(2 * size - 2, 1);
      place = apply(Fn::floor_mod, {place, number(period)});
      place = min(place, sub(number(period - (repeats_edge ? 1 : 0)), place));
    }
    x = gather(x, place, axis);
  }
  return x;
}

Value Builder::gather(Value x, Value indices, int64_t axis) {
  return emit(Gather{normalized_axis(axis, x.rank())}, {x, indices});
}

Value Builder::wrap_negative(Value indices, const Dim& size) {
  return select(less(indices, 0), add(indices, size_value(size, indices.dtype())), indices);
}

}  // namespace ingot
