#include <algorithm>
#include <array>

#include "ops/elementwise.hpp"
#include "ops/movement.hpp"
#include "ops/reduction.hpp"
#include "passes/recognize/patterns.hpp"
#include "passes/rules.hpp"

namespace ingot {
namespace {

bool is_map(const Match& m, std::initializer_list<Fn> fns) {
  const auto* map = m.op.as<Map>();
  return map && std::ranges::find(fns, map->fn) != fns.end();
}

/// c + x = x + c, and likewise for the other commutative functions, so that rules look for constants in one place.
std::optional<Value> constant_goes_right(Builder& b, const Match& m) {
  if (!is_map(m, {Fn::add, Fn::mul, Fn::min, Fn::max})) return std::nullopt;
  if (!constant_of(m.inputs[0]) || constant_of(m.inputs[1])) return std::nullopt;
  return b.emit(m.op, {m.inputs[1], m.inputs[0]});
}

/// x + 0 = x * 1 = x / 1 = x ^ 1 = x
std::optional<Value> drop_neutral(Builder& /*b*/, const Match& m) {
  const bool neutral = (is_map(m, {Fn::add, Fn::sub}) && scalar_of(m.inputs[1]) == 0.0) ||
                       (is_map(m, {Fn::mul, Fn::div, Fn::pow}) && scalar_of(m.inputs[1]) == 1.0);
  return neutral ? std::optional(m.inputs[0]) : std::nullopt;
}

/// x - c = x + (-c)
std::optional<Value> subtract_by_adding(Builder& b, const Match& m) {
  if (!is_map(m, {Fn::sub}) || !is_float(m.type.dtype) || !constant_of(m.inputs[1])) return std::nullopt;
  return b.add(m.inputs[0], b.apply(Fn::neg, {m.inputs[1]}));
}

/// x ^ 2 = x * x and x ^ 3 = x * x * x
std::optional<Value> multiply_out_power(Builder& b, const Match& m) {
  if (!is_map(m, {Fn::pow})) return std::nullopt;
  const Value x = m.inputs[0];
  const auto exponent = scalar_of(m.inputs[1]);
  if (exponent == 2.0) return b.mul(x, x);
  return exponent == 3.0 ? std::optional(b.mul(b.mul(x, x), x)) : std::nullopt;
}

/// A constant operand whose elements are all the same is a scalar, if the other operands give the shape.
std::optional<Value> shrink_uniform_operand(Builder& b, const Match& m) {
  if (!m.op.is<Map>() ||
      std::ranges::none_of(m.inputs, [&](Value x) { return !constant_of(x) && x.shape() == m.type.shape; })) {
    return std::nullopt;
  }
  for (size_t i = 0; i < m.inputs.size(); ++i) {
    const Tensor* tensor = constant_of(m.inputs[i]);
    if (!tensor || tensor->size() < 2) continue;
    const std::string_view bytes = tensor->bytes();
    const size_t width = size_of(tensor->dtype());
    if (bytes.substr(width) != bytes.substr(0, bytes.size() - width)) continue;
    Values inputs = m.inputs;
    const size_t rank = m.type.rank();
    inputs[i] = b.emit(Slice{Shape(rank, 0), Ints(rank, 1), Shape(rank, 1)}, {inputs[i]});
    return b.emit(m.op, inputs);
  }
  return std::nullopt;
}

/// A tensor filled with one number is that number, if the other operands give the shape or are filled too.
std::optional<Value> shrink_filled_operands(Builder& b, const Match& m) {
  if (!m.op.is<Map>()) return std::nullopt;
  Values inputs = m.inputs;
  for (Value& input : inputs) {
    if (!uniform_number(input)) continue;
    while (is_view(input)) input = input.operand(0);
    input = b.reshape(input, Shape(m.type.rank(), 1));
  }
  const bool keeps_shape = std::ranges::count(inputs, m.type.shape, &Value::shape) > 0;
  if (inputs == m.inputs || !(keeps_shape || std::ranges::all_of(inputs, constant_of))) return std::nullopt;
  return b.broadcast_to(b.emit(m.op, inputs), m.type.shape);
}

/// A sum of ones is a count. Keras' group norm weighs its moments with them.
std::optional<Value> count_ones(Builder& b, const Match& m) {
  const auto* sum = m.op.as<Reduce>();
  if (!sum || sum->fn != Fn::add || uniform_number(m.inputs[0]) != 1.0) return std::nullopt;
  const Dim count = element_count(permuted(m.inputs[0].shape(), sum->axes));
  return b.broadcast_to(b.size_value(count, m.type.dtype), m.type.shape);
}

std::optional<Value> decide_select(Builder& b, const Match& m) {
  const auto condition = is_map(m, {Fn::select}) ? uniform_number(m.inputs[0]) : std::nullopt;
  return condition ? std::optional(b.broadcast_to(m.inputs[*condition != 0 ? 1 : 2], m.type.shape)) : std::nullopt;
}

/// A cast to the same type does nothing, nor does one that takes a widened half back to its own.
std::optional<Value> drop_idle_cast(Builder& /*b*/, const Match& m) {
  if (!m.op.is<Cast>()) return std::nullopt;
  Value x = m.inputs[0];
  if (is_half(m.type.dtype) && x.dtype() == DType::f32 && x.made_by<Cast>()) x = x.operand(0);
  return x.dtype() == m.type.dtype ? std::optional(x) : std::nullopt;
}

constexpr auto rules =
    std::to_array<Rule>({constant_goes_right, drop_neutral, subtract_by_adding, multiply_out_power,
                         shrink_uniform_operand, decide_select, shrink_filled_operands, count_ones, drop_idle_cast});

}  // namespace

std::span<const Rule> algebra_rules() { return rules; }

}  // namespace ingot
