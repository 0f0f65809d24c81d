// SpaceToBatchND and BatchToSpaceND, which TensorFlow wraps around a convolution to dilate it.
#include <algorithm>

#include "import/tf/ops/layout.hpp"
#include "import/tf/translator.hpp"
#include "ops/movement.hpp"
#include "ops/window.hpp"

namespace ingot::tf {
namespace {

/// The operands of either op. The block covers the axes that follow the batch.
struct Blocked {
  explicit Blocked(const TfNode& n)
      : x(n.input(0)), block(n.constant_ints(1, "the block shape")), margins(n.sizes(2, "the padding")) {
    require(block.size() < x.rank() && margins.before.size() == block.size() &&
                std::ranges::all_of(block, [](int64_t size) { return size > 0; }),
            "the block {} does not fit {} and its padding", block, x.type());
  }

  /// Amounts for the block's axes, with zeros for the others.
  Shape for_every_axis(Shape amounts) const {
    amounts.insert(amounts.begin(), 0);
    amounts.resize(x.rank(), 0);
    return amounts;
  }

  /// Takes [batch, size 0, block 0, size 1, block 1, ..., rest...] to [blocks..., batch, sizes..., rest...].
  Ints blocks_to_front() const {
    Ints perm = first_integers(x.rank() + block.size());
    std::ranges::stable_partition(
        perm, [&](int64_t axis) { return axis > 0 && axis % 2 == 0 && axis / 2 <= std::ssize(block); });
    return perm;
  }

  Value x;
  Ints block;
  Margins<Dim> margins;
};

Values space_to_batch(Builder& b, TfNode& n) {
  const Blocked in(n);
  const Value padded = b.pad(in.x, in.for_every_axis(in.margins.before), in.for_every_axis(in.margins.after), 0);
  Shape split = padded.shape();
  Shape result = padded.shape();
  for (size_t i = in.block.size(); i-- > 0;) {
    const Dim size = padded.shape()[i + 1];
    b.checks.non_negative(-(size % in.block[i]), "a padded size of {} is not a multiple of {}", {size, in.block[i]});
    split[i + 1] = result[i + 1] = size / in.block[i];
    split.insert(split.begin() + static_cast<int64_t>(i) + 2, in.block[i]);
  }
  result.front() = result.front() * element_count(in.block);
  const Value y = b.reshape(b.transpose(b.reshape(padded, split), in.blocks_to_front()), result);
  n.translator().space_to_batch[y] = {in.x, in.block, in.margins.before};
  return {y};
}

/// The shape of `x` with the unit axis that makes a 1-D convolution 2-D.
Shape as_row(Value x) {
  Shape shape = x.shape();
  if (!shape.empty()) shape.insert(shape.begin() + 1, 1);
  return shape;
}

/// batch_to_space(conv(space_to_batch(x))) = conv(x), dilated by the block. `result` is the shape after cropping.
std::optional<Value> as_dilated_convolution(Builder& b, const TfNode& n, const Blocked& in, const Shape& result) {
  const bool is_row = in.x.made_by<Reshape>() && in.x.operand(0).shape() == as_row(in.x);
  const Value convolved = is_row ? in.x.operand(0) : in.x;
  if (!convolved.made_by<Conv>()) return std::nullopt;
  Value batched = convolved.operand(0);
  if (is_row) {
    if (!batched.made_by<Reshape>() || batched.shape() != as_row(batched.operand(0))) return std::nullopt;
    batched = batched.operand(0);
  }
  const auto& origins = n.translator().space_to_batch;
  const auto found = origins.find(batched);
  if (found == origins.end() || found->second.block != in.block || batched.rank() != in.block.size() + 2)
    return std::nullopt;
  const SpaceToBatch& origin = found->second;

  Conv conv = *convolved.made_by<Conv>();
  for (size_t i = 0; i < in.block.size(); ++i) {
    const size_t axis = is_row ? i + 1 : i;
    Dim& pad = conv.window.pads[axis];
    pad = pad * in.block[i] + origin.before[i] - in.margins.before[i];
    if (conv.window.strides[axis] != 1 || conv.spacing[axis] != 1 || !provably_non_negative(pad)) return std::nullopt;
    conv.window.dilations[axis] *= in.block[i];
    conv.window.output[axis] = result[i + 1];
  }
  const Value x = is_row ? b.unsqueeze(origin.x, {1}) : origin.x;
  return b.reshape(b.emit(conv, {x, convolved.operand(1)}), result);
}

Values batch_to_space(Builder& b, TfNode& n) {
  const Blocked in(n);
  Shape split = in.x.shape();
  split.front() = split.front() / element_count(in.block);
  Shape merged = split;
  Shape result = split;
  split.insert(split.begin(), in.block.begin(), in.block.end());
  for (size_t i = 0; i < in.block.size(); ++i) {
    merged[i + 1] = merged[i + 1] * in.block[i];
    result[i + 1] = merged[i + 1] - in.margins.before[i] - in.margins.after[i];
  }
  if (const auto dilated = as_dilated_convolution(b, n, in, result)) return {*dilated};
  Value y = b.reshape(b.transpose(b.reshape(in.x, split), inverse_permutation(in.blocks_to_front())), merged);
  for (int64_t i = 0; i < std::ssize(in.block); ++i) y = b.narrow(y, i + 1, in.margins.before[i], result[i + 1]);
  return {y};
}

constexpr TfOp rows[] = {
    {"BatchToSpaceND", batch_to_space},
    {"SpaceToBatchND", space_to_batch},
};

}  // namespace

std::span<const TfOp> space_to_batch_ops() { return rows; }

}  // namespace ingot::tf
