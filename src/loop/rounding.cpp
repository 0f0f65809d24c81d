#include "loop/rounding.hpp"

#include <algorithm>
#include <array>
#include <cmath>

namespace ingot::loop {
namespace {

using Kind = Instruction::Kind;

bool applies(const Instruction& instruction, Fn fn) { return instruction.kind == Kind::apply && instruction.fn == fn; }

/// The whole number `n`, if the instruction is fn(x, n).
std::optional<double> limit_of(const Loop& loop, Id id, Fn fn) {
  const Instruction& instruction = loop.code[id];
  if (!applies(instruction, fn) || loop.code[instruction.operands[1]].kind != Kind::literal) return std::nullopt;
  const double limit = loop.code[instruction.operands[1]].literal.to_vector<double>().front();
  return limit == std::floor(limit) ? std::optional(limit) : std::nullopt;
}

/// cast(min(max(round(x), low), high)) becomes x, with those limits that are tighter than the type's.
void drop_quantizing(Loop& loop, Store& store, DType stored) {
  const double lowest = stored == DType::i8 ? -128 : 0;
  const Id upper = loop.code[store.value].operands[0];
  const auto high = limit_of(loop, upper, Fn::min);
  const Id lower = high ? loop.code[upper].operands[0] : upper;
  const auto low = limit_of(loop, lower, Fn::max);
  if (!high || !low || *low < lowest || *high > lowest + 255 || *low > *high) return;
  const Instruction& round = loop.code[loop.code[lower].operands[0]];
  if (!applies(round, Fn::round) || round.dtype != DType::f32) return;
  Id unrounded = round.operands[0];
  while (limit_of(loop, unrounded, Fn::max).value_or(HUGE_VAL) <= *low) unrounded = loop.code[unrounded].operands[0];
  // CUDA 13.0 merges a ReLU into the conversion to uint8, which makes an instruction that GPUs refuse.
  const bool may_be_relu = applies(loop.code[unrounded], Fn::max) || applies(loop.code[unrounded], Fn::select);
  if (stored == DType::u8 && may_be_relu) return;
  store.value = unrounded;
  for (const auto& [id, is_tight] : {std::pair(lower, *low > lowest), std::pair(upper, *high < lowest + 255)}) {
    if (is_tight) loop.code[id].operands[0] = std::exchange(store.value, id);
  }
}

/// Whether the last digit of an operand can change the result by much more.
bool jumps(const Instruction& instruction) {
  constexpr std::array stepped = {Fn::sign,      Fn::floor,     Fn::ceil,  Fn::round, Fn::rem,
                                  Fn::floor_div, Fn::floor_mod, Fn::equal, Fn::less,  Fn::less_equal};
  if (instruction.kind == Kind::cast) return !is_float(instruction.dtype);
  return instruction.kind == Kind::apply && std::ranges::count(stepped, instruction.fn) > 0;
}

void mark_approximate(Loop& loop, Id result, DType stored) {
  constexpr std::array smooth = {Fn::exp, Fn::erf, Fn::tanh, Fn::sigmoid};
  std::vector<bool> must_be_exact(loop.code.size());
  for (Id id = result + 1; id-- > 0;) {
    Instruction& instruction = loop.code[id];
    for (const Id operand : instruction.operands) {
      if (must_be_exact[id] || jumps(instruction)) must_be_exact[operand] = true;
    }
    if (must_be_exact[id] || instruction.kind != Kind::apply || instruction.dtype != DType::f32) continue;
    // A divisor that many elements share becomes a factor, except where a model quantizes by dividing: that meets ties.
    const Kind last = loop.code[instruction.operands.back()].kind;
    const bool shares_divisor =
        instruction.fn == Fn::div && size_of(stored) == 2 && (last == Kind::literal || last == Kind::reduce);
    instruction.approximate = shares_divisor || std::ranges::count(smooth, instruction.fn) > 0;
  }
}

/// The least and greatest value, as far as clamps and saturating functions show them.
std::pair<double, double> range_of(const Loop& loop, Id id, int depth = 4) {
  const Instruction& instruction = loop.code[id];
  if (instruction.kind == Kind::literal) {
    const double number = instruction.literal.to_vector<double>().front();
    return {number, number};
  }
  if (applies(instruction, Fn::sigmoid) || applies(instruction, Fn::tanh)) return {-1, 1};
  if (depth == 0 || (!applies(instruction, Fn::min) && !applies(instruction, Fn::max))) return {-HUGE_VAL, HUGE_VAL};
  const auto a = range_of(loop, instruction.operands[0], depth - 1);
  const auto b = range_of(loop, instruction.operands[1], depth - 1);
  if (instruction.fn == Fn::min) return {std::min(a.first, b.first), std::min(a.second, b.second)};
  return {std::max(a.first, b.first), std::max(a.second, b.second)};
}

}  // namespace

bool may_overflow_half(const Loop& loop, Id id) {
  constexpr double largest_half = 65504;
  const auto [low, high] = range_of(loop, id);
  return low < -largest_half || high > largest_half;
}

Loop rounded_for(DType stored, Loop loop) {
  std::optional<Store>& store = loop.phases.back().store;
  if (!store || size_of(stored) > 2) return loop;
  if (const Instruction& last = loop.code[store->value]; last.kind == Kind::cast && last.rounded_to == stored) {
    if (stored == DType::i8 || stored == DType::u8) drop_quantizing(loop, *store, stored);
    if (is_float(stored) && loop.code[last.operands[0]].dtype == DType::f32) store->value = last.operands[0];
  }
  if (loop.code[store->value].dtype == DType::f32) mark_approximate(loop, store->value, stored);
  return loop;
}

}  // namespace ingot::loop
