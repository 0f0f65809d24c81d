// Joining, splitting, padding and reordering.
#include <algorithm>

#include "import/tf/ops/layout.hpp"
#include "import/tf/ops/run_time_sizes.hpp"
#include "import/tf/table.hpp"
#include "ops/coordinates.hpp"
#include "ops/ordering.hpp"

namespace ingot::tf {
namespace {

const Dim& size_along(Value x, int64_t axis) { return x.shape()[normalized_axis(axis, x.rank())]; }

template <bool axis_first>
Values concat(Builder& b, TfNode& n) {
  Values parts = n.inputs();
  const int64_t axis_input = axis_first ? 0 : std::ssize(parts) - 1;
  parts.erase(parts.begin() + axis_input);
  return {b.concat(parts, n.constant_int(axis_input, "the axis"))};
}

size_t part_count(TfNode& n, std::string_view key) {
  constexpr int64_t most = 1 << 20;
  const int64_t count = n.integer(key);
  require(count > 0 && count <= most, "it cannot make {} parts", count);
  return count;
}

Values split_evenly(Builder& b, TfNode& n) {
  const int64_t axis = n.constant_int(0, "the axis");
  const size_t count = part_count(n, "num_split");
  return b.split(n.input(1), axis, Shape(count, size_along(n.input(1), axis) / static_cast<int64_t>(count)));
}

Values split_by_sizes(Builder& b, TfNode& n) {
  n.waive({"num_split"});
  const int64_t axis = n.constant_int(2, "the axis");
  Shape sizes = n.sizes(1, "the list of sizes");
  // The -1 is among the sizes taken off.
  Dim rest = size_along(n.input(0), axis) - 1;
  for (const Dim& size : sizes) rest = rest - size;
  for (Dim& size : sizes) size = size_or_rest(size, rest);
  return b.split(n.input(0), axis, sizes);
}

Values unpack(Builder& b, TfNode& n) {
  const int64_t axis = n.integer("axis", 0);
  Values parts = b.split(n.input(0), axis, Shape(part_count(n, "num"), 1));
  for (Value& part : parts) part = b.squeeze(part, {axis});
  return parts;
}

Margins<Dim> paddings(Builder& b, const TfNode& n) {
  const Shape amounts = n.sizes(1, "the padding");
  for (const Dim& amount : amounts) b.checks.non_negative(amount, "the padding is {}", {amount});
  return Margins(amounts);
}

Values pad(Builder& b, TfNode& n) {
  const auto [before, after] = paddings(b, n);
  return {b.pad(n.input(0), before, after, n.data().size() > 2 ? Operand(n.input(2)) : 0)};
}

Values mirror_pad(Builder& b, TfNode& n) {
  const auto [before, after] = paddings(b, n);
  const bool reflects = n.choice("mode", {"REFLECT", "SYMMETRIC"}) == "REFLECT";
  const Value x = n.input(0);
  for (size_t axis = 0; axis < std::min(x.rank(), before.size()); ++axis) {
    const Dim amount = max(before[axis], after[axis]);
    if (amount == 0) continue;
    b.checks.non_negative(x.shape()[axis] - (reflects ? 1 : 0) - amount,
                          "an axis of size {} is too short to mirror {} elements", {x.shape()[axis], amount});
  }
  return {b.pad(x, before, after, reflects ? PadMode::reflect : PadMode::symmetric)};
}

Values roll(Builder& b, TfNode& n) {
  const Values shifts = entries_of(b, b.cast(n.input(1), DType::i64));
  const Ints axes = n.constant_ints(2, "the axis");
  require(shifts.size() == axes.size(), "{} shifts do not fit the axes {}", shifts.size(), axes);
  Value x = n.input(0);
  for (size_t i = 0; i < axes.size(); ++i) {
    const Dim size = size_along(x, axes[i]);
    const Value places = b.sub(b.iota(DType::i64, {size}), shifts[i]);
    x = b.gather(x, b.apply(Fn::floor_mod, {places, b.size_value(size, DType::i64)}), axes[i]);
  }
  return {x};
}

Values invert_permutation(Builder& b, TfNode& n) {
  const Value x = n.input(0);
  require(x.rank() == 1, "{} is not a permutation", x.type());
  if (!constant_of(x)) return {scatter(b, Combine::replace, x, {x}, b.iota(x.dtype(), x.shape()))};
  const Ints perm = n.constant_ints(0, "the permutation");
  require(is_permutation(perm, perm.size()), "its input is not a permutation");
  return {b.cast(b.constant(Tensor::of({std::ssize(perm)}, inverse_permutation(perm))), x.dtype())};
}

Values transpose(Builder& b, TfNode& n) { return {b.transpose(n.input(0), n.constant_ints(1, "the order of axes"))}; }

/// Reverses the first elements of each sequence, as many as its length says.
Values reverse_sequences(Builder& b, TfNode& n) {
  Ints perm = {normalized_axis(n.integer("batch_dim", 0), n.input(0).rank()),
               normalized_axis(n.integer("seq_dim"), n.input(0).rank())};
  for (const int64_t axis : first_integers(n.input(0).rank())) {
    if (axis != perm[0] && axis != perm[1]) perm.push_back(axis);
  }
  const Value x = b.transpose(n.input(0), perm);
  const Value lengths = b.reshape(n.input(1), {x.shape()[0], 1});
  const Value step = b.iota(lengths.dtype(), {x.shape()[1]});
  const Value source = b.select(b.less(step, lengths), b.sub(b.sub(lengths, 1), step), step);
  const Value reversed = gather_at_coordinates(b, x, {b.iota(DType::i64, lengths.shape()), source});
  return {b.transpose(reversed, inverse_permutation(perm))};
}

Values concat_rows(Builder& b, TfNode& n) {
  n.waive({"shape"});
  return {b.concat(n.inputs(), 0)};
}

template <Combine combine>
Values update_rows(Builder& b, TfNode& n) {
  return {scatter(b, combine, n.input(0), {n.input(1)}, n.input(2))};
}

constexpr TfOp rows[] = {
    {"Concat", concat<true>},
    {"ConcatV2", concat<false>},
    {"ConjugateTranspose", transpose},
    {"InplaceAdd", update_rows<Combine::add>},
    {"InplaceUpdate", update_rows<Combine::replace>},
    {"InvertPermutation", invert_permutation},
    {"MirrorPad", mirror_pad},
    {"Pack", [](Builder& b, TfNode& n) -> Values { return {b.stack(n.inputs(), n.integer("axis", 0))}; }},
    {"Pad", pad},
    {"PadV2", pad},
    {"ParallelConcat", concat_rows},
    {"ReverseSequence", reverse_sequences},
    {"ReverseV2",
     [](Builder& b, TfNode& n) -> Values { return {b.reverse(n.input(0), n.constant_ints(1, "the axis"))}; }},
    {"Roll", roll},
    {"Split", split_evenly},
    {"SplitV", split_by_sizes},
    {"Tile", [](Builder& b, TfNode& n) -> Values { return {b.tile(n.input(0), n.sizes(1, "the number of copies"))}; }},
    {"Transpose", transpose},
    {"Unpack", unpack},
};

}  // namespace

std::span<const TfOp> movement_ops() { return rows; }

}  // namespace ingot::tf
