#include "backend/cpu/jit/formula.hpp"

#include <cmath>
#include <limits>
#include <numbers>

#include "backend/cpu/processor.hpp"

namespace ingot::cpu {
namespace {

constexpr float largest_fp8 = 448;
constexpr float smallest_normal_fp8 = 0x1p-6F;
/// Adding this rounds to a multiple of 2^-9, the step between subnormal fp8 numbers, and counts those in the low bits.
constexpr float fp8_step_counter = 0x1p14F;
constexpr std::uint32_t bits_below_fp8 = 20;
constexpr std::uint32_t fp8_exponent_shift = (127 - 7) << 23U;
constexpr std::uint32_t fp8_nan = 0x7f;

}  // namespace

using Id = Formula::Id;

Id Formula::read(Stream stream) {
  const Id stored = emit(Op::load, {}, streams.size());
  streams.push_back(stream);
  if (stream.dtype == DType::bf16) return emit(Op::shift_left, {stored}, 16);
  return stream.dtype == DType::f8e4m3 ? fp8_value(stored) : stored;
}

void Formula::write(Id value, DType dtype) {
  streams.push_back({dtype});
  result = dtype == DType::f8e4m3 ? fp8_code(value) : value;
  if (dtype != DType::bf16) return;
  result = processor().has_bf16 ? emit(Op::bf16_bits, {value}) : emit(Op::shift_right, {rounded(value, dtype)}, 16);
}

std::string Formula::description() const {
  std::vector<size_t> numbers = {lines.size(), result, alarm.value_or(-1), fold ? 1 + static_cast<size_t>(*fold) : 0};
  for (const Line& line : lines) {
    numbers.insert(numbers.end(), {static_cast<size_t>(line.op), line.op == Op::constant ? 0 : line.number});
    numbers.insert(numbers.end(), line.operands.begin(), line.operands.end());
  }
  for (const Stream& stream : streams) {
    numbers.push_back(4 * static_cast<size_t>(stream.dtype) + (stream.is_product ? 2 : 0) +
                      (stream.varies_along_row ? 1 : 0));
  }
  return {reinterpret_cast<const char*>(numbers.data()), numbers.size() * sizeof(size_t)};
}

void Formula::watch_half_range(Id x) {
  const Id size = abs(x);
  const Id finite = choose(Test::less, size, real(INFINITY), size, bits(0));
  alarm = choose(Test::less, finite, real(first_beyond_half), alarm.value_or(bits(0)), finite);
}

Id Formula::polynomial(Id x, std::initializer_list<float> from_highest) {
  Id sum = real(*from_highest.begin());
  for (const float* next = from_highest.begin() + 1; next != from_highest.end(); ++next) {
    sum = emit(Op::multiply_add, {sum, x, real(*next)});
  }
  return sum;
}

/// e^x = 2^n * e^r, with r within ln(2) / 2 of zero. The decimal coefficients in this file are minimax fits.
Id Formula::exp_of_moderate(Id x) {
  constexpr float ln2_high = std::numbers::ln2_v<float>;
  constexpr auto ln2_low = static_cast<float>(std::numbers::ln2 - ln2_high);
  const Id n = round(emit(Op::mul, {x, real(std::numbers::log2e_v<float>)}), Rounding::nearest_even);
  const Id r = emit(Op::multiply_add, {n, real(-ln2_low), emit(Op::multiply_add, {n, real(-ln2_high), x})});
  const Id power = polynomial(r, {0.00138145597F, 0.00836873558F, 0.0416683899F, 0.166665205F, 0.499999934F, 1, 1});
  return times_two_to(power, n);
}

Id Formula::exp2_of_moderate(Id x) {
  const Id n = round(x, Rounding::nearest_even);
  return times_two_to(
      polynomial(emit(Op::sub, {x, n}), {0.00132651712F, 0.00967152624F, 0.0555073282F, 0.240222419F, 0.693146978F, 1}),
      n);
}

Id Formula::times_two_to(Id x, Id n) {
  if (processor().vectors == InstructionSet::avx512) return emit(Op::scale, {x, n});
  // In two halves, since 2^n itself may be out of range.
  const auto scaled = [&](Id factor, Id exponent) {
    return emit(Op::mul, {factor, emit(Op::shift_left, {emit(Op::int_add, {exponent, bits(127)})}, 23)});
  };
  const Id whole = emit(Op::truncate, {n});
  const Id half = emit(Op::shift_right_signed, {whole}, 1);
  return scaled(scaled(x, half), emit(Op::int_sub, {whole, half}));
}

Id Formula::exp(Id x) {
  // Computing a result that underflows would be slow, and masks ask for many.
  const Id needed = choose(Test::less, x, real(-104), bits(0), emit(Op::min, {real(89), x}));
  return choose(Test::less, x, real(-104), bits(0), exp_of_moderate(needed));
}

Id Formula::expm1(Id x) {
  const Id far = emit(Op::sub, {exp_of_moderate(emit(Op::max, {real(-20), emit(Op::min, {real(89), x})})), real(1)});
  const Id slope = polynomial(x, {1.0F / 5040, 1.0F / 720, 1.0F / 120, 1.0F / 24, 1.0F / 6, 0.5F, 1});
  return choose(Test::less, abs(x), real(0.35F), emit(Op::mul, {slope, x}), far);
}

/// x = 2^n * m, with m within a factor of sqrt(2) of 1, and log(m) = 2 * atanh((m - 1) / (m + 1)).
Id Formula::log(Id x) {
  const Id smallest_normal = real(std::numeric_limits<float>::min());
  const Id normal = emit(Op::mul, {x, choose(Test::less, x, smallest_normal, real(0x1p23F), real(1))});
  const Id power =
      emit(Op::shift_right_signed, {emit(Op::int_sub, {normal, real(std::numbers::sqrt2_v<float> / 2)})}, 23);
  const Id m = emit(Op::int_sub, {normal, emit(Op::shift_left, {power}, 23)});
  const Id n = emit(Op::sub, {emit(Op::to_float, {power}), choose(Test::less, x, smallest_normal, real(23), real(0))});
  const Id s = emit(Op::div, {emit(Op::sub, {m, real(1)}), emit(Op::add, {m, real(1)})});
  const Id series = polynomial(emit(Op::mul, {s, s}), {2.0F / 9, 2.0F / 7, 2.0F / 5, 2.0F / 3, 2});
  const Id usual = emit(Op::multiply_add, {n, real(std::numbers::ln2_v<float>), emit(Op::mul, {series, s})});
  const Id of_no_positive = choose(Test::equal, x, real(0), real(-INFINITY), real(NAN));
  return choose(Test::less, real(0), x, choose(Test::less, x, real(INFINITY), usual, x), of_no_positive);
}

/// Adds back what rounding 1 + x lost, which matters only where x is small.
Id Formula::log1p(Id x) {
  const Id sum = emit(Op::add, {x, real(1)});
  const Id logarithm = log(sum);
  const Id lost = emit(Op::div, {emit(Op::sub, {x, emit(Op::sub, {sum, real(1)})}), sum});
  return emit(Op::add, {logarithm, choose(Test::less, abs(x), real(1), lost, real(0))});
}

Id Formula::sigmoid(Id x) {
  const Id negated = emit(Op::bit_xor, {x, bits(1U << 31U)});
  const Id held = emit(Op::max, {real(-20), emit(Op::min, {real(89), negated})});
  return emit(Op::div, {real(1), emit(Op::add, {exp_of_moderate(held), real(1)})});
}

Id Formula::tanh(Id x) {
  const Id size = emit(Op::min, {real(10), abs(x)});
  const Id divisor = emit(Op::add, {exp_of_moderate(emit(Op::add, {size, size})), real(1)});
  const Id far = emit(Op::sub, {real(1), emit(Op::div, {real(2), divisor})});
  const Id slope = polynomial(emit(Op::mul, {size, size}),
                              {-0.00590586795F, 0.0208053842F, -0.0537866834F, 0.133319582F, -0.333332993F, 1});
  return with_sign_of(choose(Test::less, size, real(0.6F), emit(Op::mul, {slope, size}), far), x);
}

Id Formula::erf(Id x) {
  const Id size = emit(Op::min, {real(4), abs(x)});
  const Id log_of_rest = polynomial(size, {0.00018083873F, -0.00293592339F, 0.0219403137F, -0.103586731F, -0.63733679F,
                                           -1.12770018F, -0.00016709086F});
  const Id far = emit(Op::sub, {real(1), exp_of_moderate(log_of_rest)});
  const Id slope = polynomial(emit(Op::mul, {size, size}), {-0.000676109684F, 0.00511598186F, -0.0268354346F,
                                                            0.11283393F, -0.376126199F, 1.12837917F});
  return with_sign_of(choose(Test::less, size, real(0.75F), emit(Op::mul, {slope, size}), far), x);
}

Id Formula::coarse_tanh(Id x) {
  const Id power = emit(Op::mul, {emit(Op::min, {real(10), abs(x)}), real(2 * std::numbers::log2e_v<float>)});
  return with_sign_of(
      emit(Op::sub, {real(1), emit(Op::div, {real(2), emit(Op::add, {exp2_of_moderate(power), real(1)})})}), x);
}

Id Formula::coarse_erf(Id x) {
  const Id size = emit(Op::min, {real(4), abs(x)});
  const Id slope = polynomial(size, {-2.99785219e-05F, 0.000331283573F, -0.00115789386F, -0.00125480621F, 0.0286206805F,
                                     -0.14862524F, -0.918390967F, -1.62791004F});
  return with_sign_of(emit(Op::sub, {real(1), exp2_of_moderate(emit(Op::mul, {slope, size}))}), x);
}

/// Rounds to nearest even. A NaN may not stay one.
Id Formula::without_low_bits(Id x, std::uint32_t count) {
  const Id is_odd = emit(Op::bit_and, {emit(Op::shift_right, {x}, count), bits(1)});
  const Id raised = emit(Op::int_add, {emit(Op::int_add, {x, bits((1U << (count - 1)) - 1)}), is_odd});
  return emit(Op::bit_and, {raised, bits(~0U << count)});
}

Id Formula::rounded(Id x, DType dtype) {
  if (dtype == DType::f16) return emit(Op::through_half, {x});
  if (dtype == DType::f8e4m3) return fp8_value(fp8_code(x));
  return dtype == DType::bf16 ? choose(Test::unordered, x, x, real(NAN), without_low_bits(x, 16)) : x;
}

Id Formula::rounded_to_tf32(Id x) { return choose(Test::unordered, x, x, x, without_low_bits(x, 13)); }

Id Formula::fp8_value(Id code) {
  const Id size = emit(Op::bit_and, {code, bits(fp8_nan)});
  const Id normal = emit(Op::int_add, {emit(Op::shift_left, {size}, bits_below_fp8), bits(fp8_exponent_shift)});
  const Id subnormal = emit(Op::mul, {emit(Op::to_float, {size}), real(smallest_normal_fp8 / 8)});
  const Id number = choose(Test::int_less, size, bits(8), subnormal, normal);
  return with_sign_of(choose(Test::int_equal, size, bits(fp8_nan), real(NAN), number),
                      emit(Op::shift_left, {code}, 24));
}

Id Formula::fp8_code(Id x) {
  const Id size = emit(Op::min, {real(largest_fp8), abs(x)});
  const Id shifted = emit(Op::int_sub, {without_low_bits(size, bits_below_fp8), bits(fp8_exponent_shift)});
  const Id normal = emit(Op::shift_right, {shifted}, bits_below_fp8);
  const Id subnormal = emit(Op::int_sub, {emit(Op::add, {size, real(fp8_step_counter)}), real(fp8_step_counter)});
  const Id code = choose(Test::less, size, real(smallest_normal_fp8), subnormal, normal);
  const Id sign = emit(Op::bit_and, {emit(Op::shift_right, {x}, 24), bits(0x80)});
  return emit(Op::bit_or, {choose(Test::unordered, x, x, bits(fp8_nan), code), sign});
}

}  // namespace ingot::cpu
