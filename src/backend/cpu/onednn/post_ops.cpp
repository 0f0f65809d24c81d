#include "backend/cpu/onednn/post_ops.hpp"

#include <algorithm>
#include <cmath>

namespace ingot::cpu {
namespace {

using dnnl::algorithm;
using loop::Id;
using Kind = loop::Instruction::Kind;

/// `result = post_op(input)`
struct Link {
  Id input;
  PostOp post_op;
};

/// `value` and `number` are the two operands of an instruction.
struct WithNumber {
  Id value;
  float number;
};

/// scale * value + shift
struct Linear {
  Id value;
  float scale = 1;
  float shift = 0;
};

struct Clamp {
  Id value;
  float low = -HUGE_VALF;
  float high = HUGE_VALF;
};

/// Peels post-ops off the stored value until it reaches the product.
class Matcher {
 public:
  Matcher(const loop::Loop& epilogue, std::span<const DType> inputs)
      : loop_(&epilogue), inputs_(inputs), store_(*epilogue.phases.front().store) {}

  std::optional<PostOps> match() const {
    PostOps result;
    Id value = store_.value;
    while (loop_->code[value].kind != Kind::product) {
      if (loop_->code[value].dtype != DType::f32) return std::nullopt;
      result.bias = bias_of(value);
      if (result.bias) break;
      // A factor right after a hard swish may cancel that one's own.
      Linear linear = linear_of(value);
      const std::optional<Link> swish = hard_swish_of(linear.value, linear.scale);
      if (std::abs(linear.scale - 1) > std::numeric_limits<float>::epsilon() || linear.shift != 0) {
        result.chain.emplace_back(Activation{algorithm::eltwise_linear, linear.scale, linear.shift});
      }
      if (!swish && linear.value != value) {
        value = linear.value;
        continue;
      }
      const std::optional<Link> link = swish ? swish : link_of(value);
      if (!link) return std::nullopt;
      result.chain.push_back(link->post_op);
      value = link->input;
    }
    std::ranges::reverse(result.chain);
    return result;
  }

 private:
  bool is(Id id, Fn fn) const { return loop_->code[id].kind == Kind::apply && loop_->code[id].fn == fn; }
  Id operand(Id id, size_t i) const { return loop_->code[id].operands[i]; }

  /// The operands of `id` in both orders if it applies `fn`, and otherwise none.
  std::vector<std::pair<Id, Id>> orders(Id id, Fn fn) const {
    if (!is(id, fn)) return {};
    return {{operand(id, 0), operand(id, 1)}, {operand(id, 1), operand(id, 0)}};
  }

  std::optional<float> number(Id id) const {
    if (loop_->code[id].kind != Kind::literal) return std::nullopt;
    const float value = loop_->code[id].literal.to_vector<float>().front();
    return std::isfinite(value) ? std::optional(value) : std::nullopt;
  }

  std::optional<WithNumber> with_number(Id id, Fn fn) const {
    for (const auto& [value, other] : orders(id, fn)) {
      if (const auto found = number(other)) return WithNumber{value, *found};
    }
    return std::nullopt;
  }

  /// The input that `id` loads plainly from `position`.
  std::optional<size_t> input_at(Id id, const Dim& position) const {
    const loop::Instruction& load = loop_->code[id];
    if (load.kind != Kind::load || !load.guards.empty() || inputs_[load.buffer] != DType::f32) return std::nullopt;
    // Loads leave out the variables of axes of size 1.
    Dim difference = load.position - position;
    for (const loop::Axis& axis : loop_->axes) {
      if (axis.extent == 1) difference = difference.substitute(axis.variable, 0);
    }
    return difference == 0 ? std::optional(load.buffer) : std::nullopt;
  }

  std::optional<size_t> bias_of(Id id) const {
    for (const auto& [value, other] : orders(id, Fn::add)) {
      if (loop_->code[value].kind == Kind::product) return input_at(other, loop_->axes.back().variable);
    }
    return std::nullopt;
  }

  Linear linear_of(Id id) const {
    Linear linear{id};
    if (const auto sum = with_number(id, Fn::add)) linear = {sum->value, 1, sum->number};
    if (const auto product = with_number(linear.value, Fn::mul)) return {product->value, product->number, linear.shift};
    const float divisor = is(linear.value, Fn::div) ? number(operand(linear.value, 1)).value_or(0) : 0;
    return std::isnormal(1 / divisor) ? Linear{operand(linear.value, 0), 1 / divisor, linear.shift} : linear;
  }

  Clamp clamp_of(Id id) const {
    if (const auto upper = with_number(id, Fn::min)) {
      const auto lower = with_number(upper->value, Fn::max);
      if (lower && lower->number <= upper->number) return {lower->value, lower->number, upper->number};
      return {.value = upper->value, .high = upper->number};
    }
    const auto lower = with_number(id, Fn::max);
    return lower ? Clamp{.value = lower->value, .low = lower->number} : Clamp{id};
  }

  /// x * clamp(a * x + b, 0, h) = h * hardswish(x; a / h, b / h). Multiplies `scale` by h if it matches.
  std::optional<Link> hard_swish_of(Id id, float& scale) const {
    for (const auto& [x, factor] : orders(id, Fn::mul)) {
      const Linear scaled = linear_of(factor);
      const Clamp gate = clamp_of(scaled.value);
      const Linear ramp = linear_of(gate.value);
      if (ramp.value != x || scaled.shift != 0 || gate.low != 0 || !std::isnormal(gate.high)) continue;
      scale *= scaled.scale * gate.high;
      return Link{x, Activation{algorithm::eltwise_hardswish, ramp.scale / gate.high, ramp.shift / gate.high}};
    }
    return std::nullopt;
  }

  /// select(x < 0, x * slope, x)
  std::optional<Link> leaky_relu_of(Id id) const {
    if (!is(id, Fn::select) || !is(operand(id, 0), Fn::less)) return std::nullopt;
    const Id test = operand(id, 0);
    const Id x = operand(id, 2);
    const auto leak = with_number(operand(id, 1), Fn::mul);
    if (operand(test, 0) != x || number(operand(test, 1)) != 0 || !leak || leak->value != x) return std::nullopt;
    return Link{x, Activation{algorithm::eltwise_relu, leak->number}};
  }

  std::optional<Link> link_of(Id id) const {
    if (const Clamp clamp = clamp_of(id); clamp.value != id) {
      if (clamp.low == 0 && std::isinf(clamp.high)) return Link{clamp.value, Activation{algorithm::eltwise_relu}};
      return Link{clamp.value, Activation{algorithm::eltwise_clip, clamp.low, clamp.high}};
    }
    for (const auto& [x, other] : orders(id, Fn::add)) {
      if (const auto input = input_at(other, store_.position)) return Link{x, Residual{*input}};
    }
    for (const auto& [x, gate] : orders(id, Fn::mul)) {
      if (is(gate, Fn::sigmoid) && operand(gate, 0) == x) return Link{x, Activation{algorithm::eltwise_swish, 1}};
    }
    if (is(id, Fn::sigmoid)) return Link{operand(id, 0), Activation{algorithm::eltwise_logistic}};
    return leaky_relu_of(id);
  }

  const loop::Loop* loop_;
  std::span<const DType> inputs_;
  loop::Store store_;
};

}  // namespace

bool PostOps::can_lose_nan() const {
  return std::ranges::any_of(chain, [](const PostOp& post_op) {
    const auto* activation = std::get_if<Activation>(&post_op);
    if (!activation) return false;
    if (activation->algorithm == algorithm::eltwise_relu) return activation->alpha == 0;
    return activation->algorithm == algorithm::eltwise_clip || activation->algorithm == algorithm::eltwise_logistic;
  });
}

std::optional<PostOps> match_post_ops(const loop::Loop& epilogue, std::span<const DType> inputs) {
  return Matcher(epilogue, inputs).match();
}

}  // namespace ingot::cpu
