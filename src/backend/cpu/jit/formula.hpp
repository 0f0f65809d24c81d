// Straight-line arithmetic on 32-bit lanes, close to the instructions that will compute it.
#pragma once

#include <string>
#include <vector>

#include "base/dtype.hpp"

namespace ingot::cpu {

/// An array of rows that a formula reads or writes.
struct Stream {
  DType dtype;
  bool varies_along_row = true;  ///< Otherwise it has one element for each row.
  bool is_product = false;       ///< It holds an anchor's sums, which the anchor's own code has in registers.
};

class Formula {
 public:
  // clang-format off
  enum class Op : std::uint8_t {
    constant,      ///< The bits `number`.
    load,          ///< Stream `number`, as Assembler::load widens it.
    add, sub, mul, div, sqrt,
    multiply_add,  ///< a * b + c, rounded once.
    min, max,      ///< They give the second operand if either is NaN.
    round,         ///< In the direction `number`.
    scale,         ///< a * 2^b for a whole b. AVX-512 only.
    through_half,  ///< Rounded to float16.
    bf16_bits,     ///< The bits of the nearest bfloat16. Only with Processor::has_bf16.
    to_float, to_nearest_int, truncate,
    int_add, int_sub, int_mul, int_min, int_max, bit_and, bit_or, bit_xor,
    shift_left, shift_right, shift_right_signed,  ///< By `number`.
    choose,        ///< c where a and b pass the Test `number`, else d.
  };
  // clang-format on

  /// The values for floats, here and in Rounding, are the instructions' own.
  enum class Test : std::uint8_t { equal = 0, unordered = 3, less = 17, less_equal = 18, int_equal = 32, int_less };
  enum class Rounding : std::uint8_t { nearest_even = 8, down, up };

  enum class Fold : std::uint8_t { sum, max, min, int_sum, int_max, int_min };

  /// The least number that float16 rounds to infinity.
  static constexpr float first_beyond_half = 65520;

  /// The place of a line, which stands for its value.
  using Id = size_t;

  struct Line {
    Op op;
    std::vector<Id> operands = {};
    std::uint32_t number = 0;
  };

  Id emit(Op op, std::vector<Id> operands, std::uint32_t number = 0) {
    lines.push_back({op, std::move(operands), number});
    return lines.size() - 1;
  }
  Id bits(std::uint32_t value) { return emit(Op::constant, {}, value); }
  Id real(float value) { return bits(std::bit_cast<std::uint32_t>(value)); }
  Id choose(Test test, Id a, Id b, Id passed, Id failed) {
    return emit(Op::choose, {a, b, passed, failed}, static_cast<std::uint32_t>(test));
  }
  Id round(Id x, Rounding direction) { return emit(Op::round, {x}, static_cast<std::uint32_t>(direction)); }

  /// Reads one more stream. Floats of any type become float32, and integers int32.
  Id read(Stream stream);
  /// Completes the formula with the stream that takes its value, which comes after all others.
  void write(Id value, DType dtype);
  /// Makes the kernel report a finite `x` that float16 cannot hold.
  void watch_half_range(Id x);

  // Functions of float32 numbers, right to within a few units in the last place. All keep NaN.
  Id abs(Id x) { return emit(Op::bit_and, {x, bits(0x7fffffff)}); }
  Id exp(Id x);
  Id expm1(Id x);
  Id log(Id x);
  Id log1p(Id x);
  Id sigmoid(Id x);
  Id tanh(Id x);
  Id erf(Id x);
  /// Quicker forms that are right to 2e-7, but not relative to a small result.
  Id coarse_tanh(Id x);
  Id coarse_erf(Id x);
  /// The nearest number of a narrower float type, as float32.
  Id rounded(Id x, DType dtype);
  Id rounded_to_tf32(Id x);

  /// All but the values of the constants.
  std::string description() const;

  std::vector<Line> lines;
  std::vector<Stream> streams;
  Id result = 0;
  std::optional<Fold> fold;  ///< If set, each row of results is folded into one number before it is written.
  std::optional<Id> alarm;   ///< The kernel reports whether this was ever other than 0.

 private:
  Id polynomial(Id x, std::initializer_list<float> from_highest);
  Id times_two_to(Id x, Id n);
  Id exp_of_moderate(Id x);
  Id exp2_of_moderate(Id x);
  Id with_sign_of(Id magnitude, Id x) { return emit(Op::bit_or, {magnitude, emit(Op::bit_and, {x, bits(1U << 31U)})}); }
  Id without_low_bits(Id x, std::uint32_t count);
  Id fp8_value(Id code);
  Id fp8_code(Id x);
};

}  // namespace ingot::cpu
