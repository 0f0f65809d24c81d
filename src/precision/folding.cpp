#include "precision/folding.hpp"

#include <algorithm>
#include <cmath>

#include "ops/elementwise.hpp"
#include "ops/window.hpp"

namespace ingot::precision {

Value move_codes(Builder& b, const Op& op, Values inputs) {
  // Arithmetic on float8 happens in float32, and a maximum converts back exactly.
  const DType dtype = inputs.front().dtype();
  if (op.is<Pool>()) inputs.front() = b.cast(inputs.front(), arithmetic_dtype(dtype));
  return b.cast(b.emit(op, inputs), dtype);
}

FloatForms::FloatForms(Builder& b, const Graph& old) : b_(b) {
  for (const auto& node : old.nodes()) {
    for (const Value& input : node->inputs) ++uses_[input];
  }
  for (const Value& output : old.outputs) ++uses_[output];
}

void FloatForms::copy(const Node& node, Graph& graph, const Op& op) {
  const auto is_scaled_already = [&](Value x) { return x.shape() == node.types.front().shape && starts_in_8_bits(x); };
  if (node.types.size() == 1 && is_linear_step(node.result()) && std::ranges::any_of(node.inputs, is_scaled_already)) {
    from_8_bits_.insert(node.result());
    const Value result = folded(node.result(), {}, {});
    mapped_[node.result()] = result;
    return;
  }
  Values inputs;
  for (const Value& input : node.inputs) inputs.push_back(of(input));
  mapped_.copy(node, inputs, graph, op);
}

void FloatForms::set_sums(Value old, Value sums, std::span<const float> scales, std::span<const float> bias) {
  const Linear& form = linear_[old] = {sums, per_channel(scales), bias.empty() ? Value() : per_channel(bias)};
  from_8_bits_.insert(old);
  mapped_[old] = multiply_add(sums, form.scale, form.bias);
}

void FloatForms::set_codes(Value old, Value codes, std::span<const float> scales) {
  linear_[old] = {.base = codes, .scale = per_channel(scales), .is_codes = true};
}

Value FloatForms::scaled(Value old, Value factor, bool folds) {
  return folds ? folded(old, factor, {}) : affine(old, factor, {});
}

bool FloatForms::can_fold(Value old) const {
  const auto found = linear_.find(old);
  return uses_.at(old) == 1 || (found != linear_.end() && found->second.is_codes);
}

Value FloatForms::per_channel(std::span<const float> numbers) {
  if (std::ranges::count(numbers, numbers.front()) == std::ssize(numbers))
    return b_.scalar(numbers.front(), DType::f32);
  return b_.constant(Tensor::of<float>({std::ssize(numbers)}, {numbers.begin(), numbers.end()}));
}

Value FloatForms::affine(Value old, Value factor, Value offset) {
  const auto found = linear_.find(old);
  if (found != linear_.end() && found->second.is_codes) return folded(old, factor, offset);
  return multiply_add(mapped_[old], factor, offset);
}

Value FloatForms::operand_affine(Value old, Value factor, Value offset) {
  const bool is_unchanged = !factor && !offset;
  return can_fold(old) && !is_unchanged ? folded(old, factor, offset) : affine(old, factor, offset);
}

Value FloatForms::folded(Value old, Value factor, Value offset) {
  if (const auto found = linear_.find(old); found != linear_.end()) {
    const Linear& form = found->second;
    const Value bias = form.bias ? times(form.bias, factor) : Value();
    return multiply_add(b_.cast(form.base, DType::f32), times(form.scale, factor), plus(bias, offset));
  }
  const auto* map = old.made_by<Map>();
  if (map && map->fn == Fn::max && scalar_of(old.operand(1)) == 0.0 && factor && !offset) {
    if (std::ranges::min(constant_of(factor)->to_vector<float>()) > 0)
      return b_.max(operand_affine(old.operand(0), factor, {}), 0);
  }
  if (!is_linear_step(old)) return multiply_add(mapped_[old], factor, offset);
  const Value x = old.operand(0);
  const Value y = old.operand(1);
  if (constant_of(y)) {
    const Value constant = mapped_[y];
    if (map->fn == Fn::add) return operand_affine(x, factor, plus(times(constant, factor), offset));
    return operand_affine(x, times(map->fn == Fn::mul ? constant : b_.div(1, constant), factor), offset);
  }
  if (!starts_in_8_bits(x) && !starts_in_8_bits(y)) return multiply_add(mapped_[old], factor, offset);
  // The offset joins the bias of a layer's sums.
  const bool goes_left = from_8_bits_.contains(x) && uses_.at(x) == 1;
  const Value left = operand_affine(x, factor, goes_left ? offset : Value());
  return b_.add(left, operand_affine(y, factor, goes_left ? Value() : offset));
}

Value FloatForms::multiply_add(Value x, Value factor, Value offset) {
  if (factor) x = b_.mul(x, factor);
  return offset ? b_.add(x, offset) : x;
}

bool FloatForms::starts_in_8_bits(Value old) const {
  return can_fold(old) && (from_8_bits_.contains(old) || linear_.contains(old));
}

/// A sum of two tensors of its own shape, or one such tensor plus, times or over a constant.
bool FloatForms::is_linear_step(Value old) const {
  const auto* map = old.made_by<Map>();
  if (!map || old.dtype() != DType::f32 || (map->fn != Fn::add && map->fn != Fn::mul && map->fn != Fn::div))
    return false;
  if (old.operand(0).shape() != old.shape() || constant_of(old.operand(0))) return false;
  if (const Tensor* constant = constant_of(old.operand(1))) {
    return std::ranges::all_of(std::span(constant->data<float>(), constant->size()),
                               [&](float x) { return map->fn == Fn::div ? std::isnormal(x) : std::isfinite(x); });
  }
  return map->fn == Fn::add && old.operand(1).shape() == old.shape();
}

}  // namespace ingot::precision
