// Small codes, laid end to end in a stream of bits.
#include <bit>

#include "import/onnx/rows/quantized.hpp"
#include "import/onnx/table.hpp"
#include "import/onnx/tensors.hpp"
#include "ops/expr.hpp"

namespace ingot::onnx {
namespace {

/// Numbers with `digits` places in base `radix`, the least significant first.
struct Numeral {
  int64_t radix;
  int64_t digits;

  int64_t bits() const { return std::bit_width(static_cast<std::uint64_t>(weights().back() * radix - 1)); }
  DType dtype() const { return bits() < 8 ? DType::u8 : bits() < 32 ? DType::i32 : DType::i64; }
  Dim count_for(const Dim& digit_count) const { return (digit_count + digits - 1) / digits; }

  Ints weights() const {
    Ints powers = {1};
    while (std::ssize(powers) < digits) powers.push_back(powers.back() * radix);
    return powers;
  }
  Expr weights(Builder& b) const { return Expr(b, b.constant(Tensor::of({digits}, weights()))).to(dtype()); }
};

Shape with_last(Shape shape, const Shape& sizes) {
  shape.pop_back();
  shape.insert(shape.end(), sizes.begin(), sizes.end());
  return shape;
}

/// Along the last axis. Digits that the last number lacks are zeros.
Value numbers_from(Builder& b, Value digits, Numeral numeral) {
  const Dim count = numeral.count_for(digits.shape().back());
  const Shape none(digits.rank(), 0);
  const Value whole = b.pad(digits, none, with_last(none, {count * numeral.digits - digits.shape().back()}), 0);
  const Expr grouped = Expr(b, whole).reshaped(with_last(digits.shape(), {count, numeral.digits}));
  return b.reduce(Fn::add, grouped.to(numeral.dtype()) * numeral.weights(b), {-1}, false);
}

/// The first `count` along the last axis, as uint8.
Value digits_of(Builder& b, Value numbers, Numeral numeral, const Dim& count) {
  const Expr each = Expr(b, b.unsqueeze(numbers, {-1})).to(numeral.dtype());
  const Expr digits = (each / numeral.weights(b) % static_cast<double>(numeral.radix)).to(DType::u8);
  const Shape flat = with_last(numbers.shape(), {numbers.shape().back() * numeral.digits});
  return b.narrow(digits.reshaped(flat), -1, 0, count);
}

Numeral group_of(OnnxNode& n) {
  if (const auto bits = n.optional_attr<int64_t>("bits")) {
    require(*bits >= 1 && *bits <= 8, "a code has 1 to 8 bits, not {}", *bits);
    return {int64_t{1} << *bits, 1};
  }
  const Numeral group{n.attr<int64_t>("radix"), n.attr<int64_t>("group_size")};
  require(group.radix >= 2 && group.radix <= 256, "the radix is {}, and must be 2 to 256", group.radix);
  int64_t most_digits = 0;
  for (int64_t room = INT64_MAX; room >= group.radix; room /= group.radix) ++most_digits;
  require(group.digits >= 1 && group.digits <= most_digits, "a group has 1 to {} codes of radix {}, not {}",
          most_digits, group.radix, group.digits);
  return group;
}

Numeral word_of(DType storage) {
  require(storage == DType::u8 || storage == DType::u32, "codes are packed in uint8 or uint32, not {}", storage);
  return {2, storage == DType::u8 ? 8 : 32};
}

Values pack(Builder& b, OnnxNode& n) {
  const Numeral group = group_of(n);
  const DType storage = dtype_from_code(n.integer("output_type", code_of(DType::u8)));
  const int64_t axis = n.integer("axis", -1);
  const Value groups = numbers_from(b, b.move_axis(n.input(0), axis, -1), group);
  const Value bits = digits_of(b, groups, {2, group.bits()}, groups.shape().back() * group.bits());
  return {b.move_axis(b.cast(numbers_from(b, bits, word_of(storage)), storage), -1, axis)};
}

Values unpack(Builder& b, OnnxNode& n) {
  const Numeral group = group_of(n);
  const Numeral word = word_of(n.input(0).dtype());
  const int64_t axis = normalized_axis(n.integer("axis", -1), n.input(0).rank());
  const Dim count = b.count_of(n.input(1));
  const Dim bit_count = group.count_for(count) * group.bits();
  b.checks.equal(n.input(0).shape()[axis], word.count_for(bit_count), "there are {} words, and the codes take {}");
  const auto codes = [&](Builder& inner, const Values& words) {
    const Value bits = digits_of(inner, inner.move_axis(words.front(), axis, -1), word, bit_count);
    return inner.move_axis(digits_of(inner, numbers_from(inner, bits, {2, group.bits()}), group, count), -1, axis);
  };
  return {count.is_constant() ? folded_apart(b, {n.input(0)}, codes) : codes(b, {n.input(0)})};
}

constexpr auto rows = std::to_array<OnnxOp>({{"Pack", pack}, {"Unpack", unpack}});

}  // namespace

OnnxOps packing_ops() { return rows; }

}  // namespace ingot::onnx
