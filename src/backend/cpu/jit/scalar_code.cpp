#include "backend/cpu/jit/scalar_code.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace ingot::cpu {
namespace {

using Kind = loop::Instruction::Kind;
using Id = Formula::Id;
using Op = Formula::Op;
using Test = Formula::Test;
using Rounding = Formula::Rounding;

constexpr float past_int32 = 0x1p31F;

bool fits_a_lane(DType dtype) { return size_of(dtype) <= 4 && dtype != DType::u32; }

}  // namespace

bool ScalarCode::read(loop::Id id, Stream stream) {
  if (!fits_a_lane(stream.dtype)) return false;
  values_[id] = f_.read(stream);
  return true;
}

bool ScalarCode::compute(loop::Id id) {
  const loop::Instruction& in = (*code_)[id];
  if (!fits_a_lane(in.dtype)) return false;
  std::optional<Id> value;
  if (in.kind == Kind::literal) {
    value = f_.bits(*in.literal.cast(is_float(in.dtype) ? DType::f32 : DType::i32).data<std::uint32_t>());
  } else if (in.kind == Kind::cast) {
    value = cut(converted(in), in.rounded_to);
  } else if (in.kind == Kind::apply && in.fn == Fn::select) {
    value = select(values_[in.operands[0]], values_[in.operands[1]], values_[in.operands[2]]);
  } else if (in.kind == Kind::apply) {
    value = is_float((*code_)[in.operands[0]].dtype) ? float_function(in) : integer_function(in);
  }
  values_[id] = value.value_or(0);
  return value.has_value();
}

Formula ScalarCode::stored(loop::Id id, DType dtype, bool reports_overflow) && {
  const loop::Instruction& last = (*code_)[id];
  const Id value = last.kind == Kind::cast && last.rounded_to == dtype ? converted(last) : values_[id];
  if (reports_overflow) f_.watch_half_range(value);
  f_.write(value, dtype);
  return std::move(f_);
}

std::optional<float> ScalarCode::constant(Id x) const {
  return f_.lines[x].op == Op::constant ? std::optional(std::bit_cast<float>(f_.lines[x].number)) : std::nullopt;
}

/// NaN wins. Against a number, which goes first, that is the instruction's own behaviour.
Id ScalarCode::extreme(Op op, Id a, Id b) {
  if (constant(b)) std::swap(a, b);
  const Id plain = f_.emit(op, {a, b});
  return constant(a) && !std::isnan(*constant(a)) ? plain : f_.choose(Test::unordered, a, a, a, plain);
}

Id ScalarCode::select(Id condition, Id passed, Id failed) {
  const Formula::Line made = f_.lines[condition];
  const auto holds = [&](Id x, std::uint32_t bits) { return constant(x) && f_.lines[x].number == bits; };
  if (made.op == Op::choose && holds(made.operands[2], 1) && holds(made.operands[3], 0)) {
    return f_.choose(static_cast<Test>(made.number), made.operands[0], made.operands[1], passed, failed);
  }
  return f_.choose(Test::int_equal, condition, f_.bits(0), failed, passed);
}

/// As in GELU. The digits of a small value are then lost anyway.
bool ScalarCode::is_only_added_to_one(const loop::Instruction& in) const {
  const auto id = static_cast<loop::Id>(&in - code_->data());
  const auto uses = [&](const loop::Instruction& user) { return std::ranges::count(user.operands, id) > 0; };
  if (std::ranges::count_if(*code_, uses) != 1) return false;
  const loop::Instruction& user = *std::ranges::find_if(*code_, uses);
  const loop::Instruction& other = (*code_)[user.operands.back()];
  return user.kind == Kind::apply && user.fn == Fn::add && other.kind == Kind::literal &&
         other.literal.to_vector<double>().front() == 1;
}

/// After a product, whose own rounding is anyone's choice, a multiplication that only feeds a sum joins it.
Id ScalarCode::sum(const loop::Instruction& in) {
  for (const size_t side : {0, 1}) {
    const loop::Id term = in.operands[side];
    const Formula::Line line = f_.lines[values_[term]];
    const auto uses = [&](const loop::Instruction& user) { return std::ranges::count(user.operands, term); };
    if (line.op == Op::mul && (*code_)[term].kind == Kind::apply && (*code_)[term].fn == Fn::mul &&
        std::ranges::count(*code_, Kind::product, &loop::Instruction::kind) > 0 &&
        std::transform_reduce(code_->begin(), code_->end(), 0L, std::plus(), uses) == 1) {
      return f_.emit(Op::multiply_add, {line.operands[0], line.operands[1], values_[in.operands[1 - side]]});
    }
  }
  return f_.emit(Op::add, {values_[in.operands[0]], values_[in.operands[1]]});
}

std::optional<Id> ScalarCode::float_function(const loop::Instruction& in) {
  const Id a = values_[in.operands.front()];
  const Id b = values_[in.operands.back()];
  switch (in.fn) {
    case Fn::neg: return f_.emit(Op::bit_xor, {a, f_.real(-0.0F)});
    case Fn::abs: return f_.abs(a);
    case Fn::exp: return f_.exp(a);
    case Fn::expm1: return f_.expm1(a);
    case Fn::log: return f_.log(a);
    case Fn::log1p: return f_.log1p(a);
    case Fn::sqrt: return f_.emit(Op::sqrt, {a});
    case Fn::rsqrt: return f_.emit(Op::div, {f_.real(1), f_.emit(Op::sqrt, {a})});
    case Fn::tanh: return is_only_added_to_one(in) ? f_.coarse_tanh(a) : f_.tanh(a);
    case Fn::erf: return is_only_added_to_one(in) ? f_.coarse_erf(a) : f_.erf(a);
    case Fn::sigmoid: return f_.sigmoid(a);
    case Fn::floor: return f_.round(a, Rounding::down);
    case Fn::ceil: return f_.round(a, Rounding::up);
    case Fn::round: return f_.round(a, Rounding::nearest_even);
    case Fn::add: return sum(in);
    case Fn::sub: return f_.emit(Op::sub, {a, b});
    case Fn::mul: return f_.emit(Op::mul, {a, b});
    case Fn::div: return f_.emit(Op::div, {a, b});
    case Fn::min: return extreme(Op::min, a, b);
    case Fn::max: return extreme(Op::max, a, b);
    case Fn::equal: return truth(Test::equal, a, b);
    case Fn::less: return truth(Test::less, a, b);
    case Fn::less_equal: return truth(Test::less_equal, a, b);
    default: return std::nullopt;
  }
}

std::optional<Id> ScalarCode::integer_function(const loop::Instruction& in) {
  const Id a = values_[in.operands.front()];
  const Id b = values_[in.operands.back()];
  switch (in.fn) {
    case Fn::logical_not: return truth(Test::int_equal, a, f_.bits(0));
    case Fn::add: return cut(f_.emit(Op::int_add, {a, b}), in.dtype);
    case Fn::sub: return cut(f_.emit(Op::int_sub, {a, b}), in.dtype);
    case Fn::mul: return cut(f_.emit(Op::int_mul, {a, b}), in.dtype);
    case Fn::min: return f_.emit(Op::int_min, {a, b});
    case Fn::max: return f_.emit(Op::int_max, {a, b});
    case Fn::equal: return truth(Test::int_equal, a, b);
    case Fn::less: return truth(Test::int_less, a, b);
    case Fn::less_equal: return f_.choose(Test::int_less, b, a, f_.bits(0), f_.bits(1));
    default: return std::nullopt;
  }
}

Id ScalarCode::converted(const loop::Instruction& cast) {
  const Id x = values_[cast.operands[0]];
  const bool from_float = is_float((*code_)[cast.operands[0]].dtype);
  if (cast.rounded_to == DType::boolean) {
    return f_.choose(from_float ? Test::equal : Test::int_equal, x, f_.bits(0), f_.bits(0), f_.bits(1));
  }
  if (from_float == is_float(cast.rounded_to)) return x;
  return from_float ? to_integer(x, cast.rounded_to) : f_.emit(Op::to_float, {x});
}

/// As scalar::convert. The instructions give the lowest int32 for NaN and for any number out of range.
Id ScalarCode::to_integer(Id x, DType dtype) {
  const std::optional<Id> unrounded = without_rounding(x);
  Id whole = unrounded ? f_.emit(Op::to_nearest_int, {*unrounded}) : f_.emit(Op::truncate, {x});
  if (!has_upper_limit(x)) whole = f_.choose(Test::less_equal, f_.real(past_int32), x, f_.bits(0x7fffffff), whole);
  return dtype == DType::i32 ? f_.choose(Test::unordered, x, x, f_.bits(0), whole) : whole;
}

bool ScalarCode::has_upper_limit(Id x) const {
  const Formula::Line& line = f_.lines[x];
  if (line.op != Op::min && line.op != Op::max) return false;
  const bool is_in_range = constant(line.operands[0]).value_or(NAN) < past_int32;
  return is_in_range && (line.op == Op::min || has_upper_limit(line.operands[1]));
}

/// If `x` is a rounding between whole limits, the same without the rounding.
std::optional<Id> ScalarCode::without_rounding(Id x) {
  const Formula::Line line = f_.lines[x];
  if (line.op == Op::round && static_cast<Rounding>(line.number) == Rounding::nearest_even) return line.operands[0];
  if (line.op != Op::min && line.op != Op::max) return std::nullopt;
  const float limit = constant(line.operands[0]).value_or(NAN);
  const std::optional<Id> inner = limit == std::rint(limit) ? without_rounding(line.operands[1]) : std::nullopt;
  return inner ? std::optional(f_.emit(line.op, {line.operands[0], *inner})) : std::nullopt;
}

Id ScalarCode::cut(Id x, DType dtype) {
  if (is_float(dtype)) return f_.rounded(x, dtype);
  if (dtype == DType::i32 || dtype == DType::boolean) return x;
  const std::uint32_t dropped = 32 - 8 * size_of(dtype);
  if (dtype == DType::u8 || dtype == DType::u16) return f_.emit(Op::bit_and, {x, f_.bits(~0U >> dropped)});
  return f_.emit(Op::shift_right_signed, {f_.emit(Op::shift_left, {x}, dropped)}, dropped);
}

}  // namespace ingot::cpu
