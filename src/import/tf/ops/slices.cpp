// Slices. A start that only the data knows becomes a gather, so that it stays on the device and sizes stay known.
#include <bitset>

#include "import/tf/ops/run_time_sizes.hpp"
#include "import/tf/table.hpp"
#include "ops/ordering.hpp"

namespace ingot::tf {
namespace {

Values slice(Builder& b, TfNode& n) {
  Value x = n.input(0);
  const Values starts = entries_of(b, n.input(1));
  const Shape sizes = b.sizes_of(n.input(2));
  require(starts.size() == x.rank() && sizes.size() == x.rank(), "the slice does not fit {}", x.type());
  for (int64_t axis = 0; axis < std::ssize(starts); ++axis) {
    const Value start = starts[axis];
    if (!contents_of(start) && provably_non_negative(sizes[axis])) {
      x = b.gather(x, b.add(b.iota(start.dtype(), {sizes[axis]}), start), axis);
    } else {
      const Dim first = b.sizes_of(start).front();
      x = b.narrow(x, axis, first, size_or_rest(sizes[axis], x.shape()[axis] - first));
    }
  }
  return {x};
}

/// x[index], keeping the axis.
Value pick(Builder& b, Value x, int64_t axis, Value index) {
  const Dim& size = x.shape()[axis];
  const auto known = contents_of(index);
  if (!known) return b.gather(x, b.reshape(b.wrap_negative(index, size), {1}), axis);
  const Dim is_negative = min(max(-known->front(), 0), 1);
  return b.narrow(x, axis, known->front() + is_negative * size, 1);
}

/// x[start:stop:step]. An end that is left open is null.
Value take_range(Builder& b, Value x, int64_t axis, Value start, Value stop, Value step) {
  if (const Tensor* fixed = constant_of(step)) {
    const auto end = [&](Value given) { return given ? std::optional(b.sizes_of(given).front()) : std::nullopt; };
    return b.slice(x, {{axis, end(start), end(stop), fixed->to_vector<int64_t>().front()}});
  }
  const Dim& size = x.shape()[axis];
  const Value backward = b.less(step, 0);
  const Value lowest = b.apply(Fn::neg, {b.cast(backward, step.dtype())});
  const Value highest = b.add(b.size_value(size, step.dtype()), lowest);
  const auto end = [&](Value given, Value open) {
    return given ? b.clamp(b.wrap_negative(given, size), lowest, highest) : open;
  };
  const Value first = end(start, b.select(backward, highest, lowest));
  return b.gather(x, b.range(first, end(stop, b.select(backward, lowest, highest)), step), axis);
}

/// x[...] in Python. Entry i of the inputs, and bit i of the masks, describe item i between the brackets.
Value strided_slice(Builder& b, TfNode& n, Value x) {
  using Mask = std::bitset<64>;
  const auto mask = [&](std::string_view key) { return Mask(n.integer(key, 0)); };
  const Mask open_start = mask("begin_mask");
  const Mask open_stop = mask("end_mask");
  const Mask ellipsis = mask("ellipsis_mask");
  const Mask new_axis = mask("new_axis_mask") & ~ellipsis;
  const Mask single = mask("shrink_axis_mask");
  const Values starts = entries_of(b, n.input(1));
  const Values stops = entries_of(b, n.input(2));
  const Values steps = entries_of(b, n.input(3));
  const size_t items = steps.size();
  require(starts.size() == items && stops.size() == items && items < Mask().size() && ellipsis.count() <= 1,
          "its starts, ends, steps and masks do not describe a slice");

  const size_t axes_named = (~(ellipsis | new_axis) << (Mask().size() - items)).count();
  require(axes_named <= x.rank(), "{} indices are too many for {}", axes_named, x.type());
  Ints dropped;
  Ints added;
  int64_t axis = 0;
  for (size_t i = 0; i < items; ++i) {
    if (ellipsis[i]) {
      axis += static_cast<int64_t>(x.rank() - axes_named);
    } else if (new_axis[i]) {
      added.push_back(axis - std::ssize(dropped) + std::ssize(added));
    } else if (single[i]) {
      x = pick(b, x, axis, starts[i]);
      dropped.push_back(axis++);
    } else {
      x = take_range(b, x, axis++, open_start[i] ? Value{} : starts[i], open_stop[i] ? Value{} : stops[i], steps[i]);
    }
  }
  return b.unsqueeze(b.squeeze(x, dropped), added);
}

/// x[...] = input 4. Slicing the numbers of the elements says where each update goes.
Values update_slice(Builder& b, TfNode& n) {
  const Value x = n.input(0);
  const Shape flat = {element_count(x.shape())};
  const Value places = strided_slice(b, n, b.reshape(b.iota(DType::i64, flat), x.shape()));
  return {b.reshape(scatter(b, Combine::replace, b.reshape(x, flat), {places}, n.input(4)), x.shape())};
}

constexpr TfOp rows[] = {
    {"Slice", slice},
    {"StridedSlice", [](Builder& b, TfNode& n) -> Values { return {strided_slice(b, n, n.input(0))}; }},
    {"TensorStridedSliceUpdate", update_slice},
};

}  // namespace

std::span<const TfOp> slice_ops() { return rows; }

}  // namespace ingot::tf
