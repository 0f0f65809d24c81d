#include "ops/fold.hpp"

#include <algorithm>
#include <cmath>

#include "ops/block_weights.hpp"
#include "ops/elementwise.hpp"
#include "ops/movement.hpp"
#include "ops/reduction.hpp"
#include "ops/sources.hpp"

namespace ingot {
namespace {

/// Folding may always make a tensor this large. Beyond it, a result must not outgrow its inputs.
constexpr int64_t max_grown_elements = int64_t{1} << 20;
/// Arithmetic on sizes whose formula grows longer than this, as in an unrolled loop, is left to kernels.
constexpr size_t max_formula_length = size_t{1} << 14;

Tensor run(const Op& op, const Tensors& inputs, const Type& result) {
  return op.evaluate({inputs, {&result, 1}, {}}).front();
}

bool has_symbolic_field(const Op& op) {
  return std::ranges::any_of(op.fields(), [](const Field& field) {
    const auto* shape = std::get_if<Shape*>(&field.value);
    return shape && !is_static(**shape);
  });
}

std::optional<Value> fold_constants(Builder& b, const Op& op, const Values& inputs, const Type& result) {
  Tensors tensors;
  int64_t input_elements = 0;
  for (const Value& input : inputs) {
    if (!constant_of(input)) return std::nullopt;
    input_elements += tensors.emplace_back(*constant_of(input)).size();
  }
  if (element_count(result.shape).value() > std::max(input_elements, max_grown_elements)) return std::nullopt;
  return b.constant(run(op, tensors, result));
}

/// Runs a movement op on the numbers of its inputs' elements, so that one rule serves them all.
std::optional<Shape> move_contents(const Op& op, const Values& inputs, const std::vector<Shape>& contents,
                                   const Type& result) {
  Shape pool;
  Tensors numbered;
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (op.is<Gather>() && i == 1) {
      if (!constant_of(inputs[i])) return std::nullopt;
      numbered.push_back(*constant_of(inputs[i]));
      continue;
    }
    Ints numbers = first_integers(contents[i].size());
    for (int64_t& number : numbers) number += std::ssize(pool);
    numbered.push_back(Tensor::of(evaluate(inputs[i].shape(), {}), numbers));
    pool.insert(pool.end(), contents[i].begin(), contents[i].end());
  }
  return permuted(pool, run(op, numbered, {DType::i64, result.shape}).to_vector<int64_t>());
}

/// 1 where `a` is positive, else 0.
Dim is_positive(const Dim& a) { return min(max(a, 0), 1); }

std::optional<Dim> apply_to_sizes(Fn fn, DType dtype, const Shape& x) {
  const Dim& a = x.front();
  const Dim& b = x.back();
  const bool divides_plainly = is_integer(dtype) && provably_non_negative(a) && provably_non_negative(b);
  switch (fn) {
    case Fn::add: return a + b;
    case Fn::sub: return a - b;
    case Fn::mul: return a * b;
    case Fn::neg: return -a;
    case Fn::abs: return max(a, -a);
    case Fn::min: return min(a, b);
    case Fn::max: return max(a, b);
    case Fn::floor:
    case Fn::ceil:
    case Fn::round: return a;
    case Fn::floor_div: return a / b;
    case Fn::floor_mod: return a % b;
    case Fn::div:
      if (divides_plainly || (b != 0 && b.is_constant() && a % b == 0)) return a / b;
      if (is_integer(dtype) && provably_non_negative(b)) return max(a, 0) / b - max(-a, 0) / b;
      return std::nullopt;
    case Fn::rem: return divides_plainly ? std::optional(a % b) : std::nullopt;
    case Fn::logical_not: return 1 - a;
    case Fn::less: return is_positive(b - a);
    case Fn::less_equal: return 1 - is_positive(a - b);
    case Fn::equal: return 1 - is_positive(max(a - b, b - a));
    case Fn::select: return a * x[1] + (1 - a) * b;
    default: return std::nullopt;
  }
}

std::optional<Shape> map_contents(Fn fn, const Values& inputs, const std::vector<Shape>& contents, const Type& result) {
  std::vector<Shape> operands;
  for (size_t i = 0; i < inputs.size(); ++i) {
    operands.push_back(*move_contents(Broadcast{result.shape}, {inputs[i]}, {contents[i]}, result));
  }
  Shape elements;
  for (size_t i = 0; i < operands.front().size(); ++i) {
    Shape arguments;
    for (const Shape& operand : operands) arguments.push_back(operand[i]);
    const auto element = apply_to_sizes(fn, inputs.back().dtype(), arguments);
    if (!element || element->text().size() > max_formula_length) return std::nullopt;
    elements.push_back(*element);
  }
  return elements;
}

std::optional<Shape> fold_contents(const Op& op, const Values& inputs, const Type& result) {
  // Narrow types would wrap or round where a Dim does not.
  if (!is_numeric(result.dtype) || (result.dtype != DType::boolean && size_of(result.dtype) < 4)) return std::nullopt;
  if (inputs.empty() || element_count(result.shape).value() > max_symbolic_elements) return std::nullopt;
  std::vector<Shape> contents;
  for (const Value& input : inputs) {
    auto known = contents_of(input);
    if (!known) return std::nullopt;
    contents.push_back(std::move(*known));
  }
  if (op.is<Cast>()) {
    if (result.dtype != DType::boolean) return contents.front();
    for (Dim& element : contents.front()) element = is_positive(max(element, -element));
    return contents.front();
  }
  if (const auto* map = op.as<Map>()) return map_contents(map->fn, inputs, contents, result);
  if (const auto* reduce = op.as<Reduce>(); reduce && element_count(result.shape) == 1 && !contents.front().empty()) {
    Dim total = contents.front().front();
    for (const Dim& next : std::span(contents.front()).subspan(1)) {
      total = *apply_to_sizes(reduce->fn, result.dtype, {total, next});
    }
    return Shape{total};
  }
  const bool moves = op.is<Reshape>() || op.is<Transpose>() || op.is<Broadcast>() || op.is<Slice>() ||
                     op.is<Concat>() || op.is<Pad>() || op.is<Gather>();
  return moves ? move_contents(op, inputs, contents, result) : std::nullopt;
}

/// min(max(x, low), high) = high for integers, if low >= high. Keras spells a fixed number of bins this way.
std::optional<Value> fold_closed_clamp(const Op& op, const Values& inputs, const Type& result) {
  const auto applies = [](const Op& outer, Fn fn) { return outer.is<Map>() && outer.as<Map>()->fn == fn; };
  if (!applies(op, Fn::min) || !is_integer(result.dtype)) return std::nullopt;
  const auto [high, raised] =
      constant_of(inputs[0]) ? std::pair(inputs[0], inputs[1]) : std::pair(inputs[1], inputs[0]);
  const std::optional<double> limit = scalar_of(high);
  if (!limit || std::abs(*limit) > max_extent || high.type() != result || !applies(raised.node->op, Fn::max))
    return std::nullopt;
  const bool is_closed = std::ranges::any_of(raised.node->inputs, [&](Value low) { return scalar_of(low) >= limit; });
  return is_closed ? std::optional(high) : std::nullopt;
}

[[noreturn]] void refuse_dynamic(std::string_view what) {
  throw Error({.cause = format("{} is not known until the model runs, which Ingot does not support for this op", what),
               .fix = "export the model with a constant there"});
}

}  // namespace

std::optional<Value> fold(Builder& b, const Op& op, const Values& inputs, const Type& result) {
  if (!is_static(result.shape) || has_symbolic_field(op) || op.is<BlockWeights>()) return std::nullopt;
  if (auto folded = fold_constants(b, op, inputs, result)) return folded;
  if (auto folded = fold_closed_clamp(op, inputs, result)) return folded;
  auto elements = fold_contents(op, inputs, result);
  if (!elements) return std::nullopt;
  return b.symbolic(result.dtype, evaluate(result.shape, {}), std::move(*elements));
}

const Tensor* constant_of(Value x) {
  const auto* constant = x.made_by<Constant>();
  return constant ? &constant->tensor : nullptr;
}

std::optional<double> scalar_of(Value x) {
  const Tensor* tensor = constant_of(x);
  return tensor && tensor->size() == 1 && is_numeric(tensor->dtype())
             ? std::optional(tensor->to_vector<double>().front())
             : std::nullopt;
}

std::optional<Shape> contents_of(Value x) {
  if (const auto* symbolic = x.made_by<Symbolic>()) return symbolic->elements;
  const Tensor* tensor = constant_of(x);
  if (!tensor || tensor->size() > max_symbolic_elements || !is_numeric(tensor->dtype())) return std::nullopt;
  const auto is_whole = [](double number) { return std::abs(number) <= max_extent && number == std::trunc(number); };
  if (is_float(tensor->dtype()) && !std::ranges::all_of(tensor->to_vector<double>(), is_whole)) return std::nullopt;
  return to_shape(tensor->to_vector<int64_t>());
}

const Tensor& required_constant(Value x, std::string_view what) {
  if (!constant_of(x)) refuse_dynamic(what);
  return *constant_of(x);
}

Ints required_ints(Value x, std::string_view what) { return required_constant(x, what).to_vector<int64_t>(); }

Shape required_contents(Value x, std::string_view what) {
  auto contents = contents_of(x);
  return contents ? std::move(*contents) : to_shape(required_ints(x, what));
}

}  // namespace ingot
