#include <algorithm>
#include <array>
#include <cmath>

#include "ops/activations.hpp"
#include "ops/elementwise.hpp"
#include "ops/matmul.hpp"
#include "ops/movement.hpp"
#include "ops/window.hpp"
#include "passes/rules.hpp"

namespace ingot {
namespace {

/// A finite float constant that varies only along the last axis, and does not widen `x`.
bool is_per_channel(Value constant, Value x) {
  const Tensor* tensor = constant_of(constant);
  return tensor && is_float(tensor->dtype()) && x.rank() > 0 && tensor->size() == tensor->shape().back() &&
         (tensor->size() == 1 || x.shape().back() == tensor->size()) &&
         std::ranges::all_of(tensor->to_vector<double>(), [](double number) { return std::isfinite(number); });
}

/// A convolution or product with constant weights, plus an optional bias, that nothing else reads.
struct Layer {
  Value product;
  Value bias;
};

std::optional<Layer> layer_under(const Match& m) {
  Layer layer{m.inputs[0], {}};
  if (!is_per_channel(m.inputs[1], layer.product) || !m.is_sole_use(layer.product)) return std::nullopt;
  if (const auto* map = layer.product.made_by<Map>(); map && map->fn == Fn::add) {
    layer = {layer.product.operand(0), layer.product.operand(1)};
    if (!is_per_channel(layer.bias, layer.product) || !m.is_sole_use(layer.product)) return std::nullopt;
  }
  if (!layer.product.made_by<Conv>() && !layer.product.made_by<MatMul>()) return std::nullopt;
  const Value weights = layer.product.operand(1);
  return constant_of(weights) && weights.dtype() == layer.product.dtype() ? std::optional(layer) : std::nullopt;
}

/// (x * w + a) + c = x * w + (a + c)
std::optional<Value> merge_biases(Builder& b, const Match& m) {
  const auto* map = m.op.as<Map>();
  const auto layer = map && map->fn == Fn::add ? layer_under(m) : std::nullopt;
  if (!layer || !layer->bias) return std::nullopt;
  return b.add(layer->product, b.add(layer->bias, m.inputs[1]));
}

/// (x * w + a) * s = x * (w * s) + a * s, and likewise for division.
std::optional<Value> scale_into_weights(Builder& b, const Match& m) {
  const auto* map = m.op.as<Map>();
  const auto layer = map && (map->fn == Fn::mul || map->fn == Fn::div) ? layer_under(m) : std::nullopt;
  if (!layer) return std::nullopt;
  const Value scale = map->fn == Fn::mul ? m.inputs[1] : b.div(1, m.inputs[1]);
  const Node& product = *layer->product.node;
  if (!is_per_channel(scale, layer->product)) return std::nullopt;
  const Value weights = b.mul(product.inputs[1], along_axis(b, scale, product.op.is<Conv>() ? 0 : -1, m.type.rank()));
  b.checks.source = product.source;
  const Value scaled = b.emit(product.op, {product.inputs[0], weights});
  return layer->bias ? b.add(scaled, b.mul(layer->bias, scale)) : scaled;
}

/// Zeros around the spatial axes are what a convolution reads outside its input anyway.
std::optional<Value> pad_into_convolution(Builder& b, const Match& m) {
  const auto* conv = m.op.as<Conv>();
  const auto* pad = conv ? m.inputs[0].made_by<Pad>() : nullptr;
  if (!pad || scalar_of(m.inputs[0].operand(1)) != 0.0) return std::nullopt;
  if (pad->before.front() + pad->after.front() + pad->before.back() + pad->after.back() != 0) return std::nullopt;
  Conv padded = *conv;
  for (size_t axis = 0; axis < padded.window.rank(); ++axis) {
    padded.window.pads[axis] = padded.window.pads[axis] + pad->before[axis + 1] * padded.spacing[axis];
  }
  return b.emit(padded, {m.inputs[0].operand(0), m.inputs[1]});
}

/// Zeros around what cannot be negative never win a maximum, as long as each window also meets the input.
std::optional<Value> pad_into_pool(Builder& b, const Match& m) {
  const auto* pool = m.op.as<Pool>();
  const auto* pad = pool && pool->fn == Fn::max ? m.inputs[0].made_by<Pad>() : nullptr;
  if (!pad || scalar_of(m.inputs[0].operand(1)) != 0.0) return std::nullopt;
  const Value x = m.inputs[0].operand(0);
  const auto* map = x.made_by<Map>();
  if (!map || map->fn != Fn::max || scalar_of(x.operand(1)) != 0.0) return std::nullopt;
  if (pad->before.front() + pad->after.front() + pad->before.back() + pad->after.back() != 0) return std::nullopt;
  Pool padded = *pool;
  for (size_t axis = 0; axis < padded.window.rank(); ++axis) {
    padded.window.pads[axis] = padded.window.pads[axis] + pad->before[axis + 1];
  }
  return padded.window.always_meets(x.shape()) ? std::optional(b.emit(padded, {x})) : std::nullopt;
}

constexpr auto rules = std::to_array<Rule>({pad_into_pool, merge_biases, scale_into_weights, pad_into_convolution});

}  // namespace

std::span<const Rule> weight_rules() { return rules; }

}  // namespace ingot
