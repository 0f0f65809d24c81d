#include "backend/common/narrowing.hpp"

#include <algorithm>
#include <cmath>

#include "backend/common/operand_roles.hpp"
#include "ops/builder.hpp"
#include "ops/ordering_ops.hpp"
#include "ops/reduction.hpp"
#include "passes/fuse.hpp"

namespace ingot {
namespace {

float largest_finite(const Tensor& tensor) {
  if (tensor.dtype() != DType::f32) return 0;
  float largest = 0;
  for (const float value : std::span(tensor.data<float>(), tensor.size())) {
    if (std::isfinite(value)) largest = std::max(largest, std::abs(value));
  }
  return largest;
}

/// What decides a step's precision.
struct Traits {
  bool multiplies = false;
  bool is_pinned = false;    ///< It computes in float32, by request or because it transforms coordinates.
  bool is_ordering = false;  ///< Rounding would make ties, and its kernels read and write only the model's own types.
  bool has_huge_constant = false;
  bool has_tiny_weights = false;
  std::unordered_set<Value> factors =
      {};  ///< The values of the body that its product multiplies, or what moves to them.
  std::unordered_set<Value> logits = {};  ///< Those that go through an exponential as they are.
};

void add_with_ancestors(Value value, std::unordered_set<Value>& values) {
  if (!values.insert(value).second) return;
  for (const Value& input : value.node->inputs) add_with_ancestors(input, values);
}

void check_constants(const Step& step, const Schedule& schedule, Traits& traits) {
  const auto consider = [&](const Tensor& tensor, Value value) {
    const float largest = largest_finite(tensor);
    const bool is_factor = traits.factors.contains(value);
    // Exporters spell an open end of a clip as the largest float.
    const bool is_open_end = !is_factor && largest == std::numeric_limits<float>::max();
    const bool is_mask = traits.multiplies && traits.logits.contains(value);
    traits.has_huge_constant |= largest > largest_half && !is_open_end && !is_mask;
    traits.has_tiny_weights |= is_factor && largest > 0 && largest < smallest_precise_half;
  };
  for (size_t i = 0; i < step.inputs.size(); ++i)
    consider(schedule.buffers[step.inputs[i]].constant, step.body->parameters()[i]);
  for (const auto& node : step.body->nodes()) {
    if (const Tensor* literal = constant_of(node->result())) consider(*literal, node->result());
  }
}

Traits traits_of(const Step& step, const std::set<std::string>& wide_layers) {
  Traits traits;
  traits.is_pinned = std::ranges::any_of(step.body->nodes(), [&](const auto& node) {
    return !node->inputs.empty() && wide_layers.contains(node->source);
  });
  const Node* anchor = anchor_of(*step.body);
  if (!anchor) return traits;
  traits.multiplies = is_product(*anchor);
  traits.is_ordering = is_ordering_op(anchor->op);
  const size_t factors = traits.multiplies ? factors_of(*anchor).size() : 0;
  if (!traits.multiplies && !anchor->op.is<Softmax>()) return traits;
  for (size_t i = 0; i < anchor->inputs.size(); ++i)
    add_with_ancestors(anchor->inputs[i], i < factors ? traits.factors : traits.logits);
  return traits;
}

/// The buffers that hold coordinates, indices and angles. Pins the products that transform them.
std::vector<bool> find_exact(const Schedule& schedule, std::vector<Traits>& traits) {
  std::vector<bool> is_exact(schedule.buffers.size());
  for (size_t i = traits.size(); i-- > 0;) {
    const Step& step = schedule.steps[i];
    std::unordered_set<Value> exact;
    if (is_exact[step.output]) exact.insert(step.body->outputs[0]);
    mark_exact(*step.body, exact);
    for (size_t k = 0; k < step.inputs.size(); ++k) {
      if (exact.contains(step.body->parameters()[k])) is_exact[step.inputs[k]] = true;
    }
    const Node* anchor = anchor_of(*step.body);
    traits[i].is_pinned |= anchor && is_short_product(*anchor) && exact.contains(anchor->result());
  }
  return is_exact;
}

/// Only what lies between two products, or feeds one, is narrowed. What prepares the inputs and what decodes the last
/// layer, such as coordinates and the logits of a softmax, keeps its precision.
std::vector<bool> choose_narrowed(const Schedule& schedule, const std::vector<Traits>& traits,
                                  std::vector<bool> stays_wide) {
  const size_t count = schedule.buffers.size();
  std::vector<bool> follows_product(count);
  for (size_t i = 0; i < traits.size(); ++i) {
    const Step& step = schedule.steps[i];
    follows_product[step.output] =
        traits[i].multiplies || std::ranges::any_of(step.inputs, [&](BufferId id) { return follows_product[id]; });
  }
  std::vector<bool> precedes_product(count);
  std::vector<bool> feeds_product(count);
  std::vector<bool> narrowed(count);
  for (size_t i = traits.size(); i-- > 0;) {
    const Step& step = schedule.steps[i];
    const Traits& own = traits[i];
    const BufferId made = step.output;
    const Buffer& buffer = schedule.buffers[made];
    narrowed[made] = buffer.kind == Buffer::Kind::temporary && buffer.dtype == DType::f32 && !stays_wide[made] &&
                     !own.has_huge_constant && !own.is_ordering && !own.is_pinned &&
                     (feeds_product[made] || (follows_product[made] && precedes_product[made]));
    for (size_t k = 0; k < step.inputs.size(); ++k) {
      const BufferId input = step.inputs[k];
      const Value parameter = step.body->parameters()[k];
      if (own.multiplies || precedes_product[made]) precedes_product[input] = true;
      if (own.factors.contains(parameter)) feeds_product[input] = true;
      if (own.logits.contains(parameter) || own.is_ordering || own.has_tiny_weights || own.is_pinned)
        stays_wide[input] = true;
    }
  }
  return narrowed;
}

Precision math_for(const Traits& traits, Precision half) {
  if (traits.is_pinned) return Precision::fp32;
  return traits.has_huge_constant || traits.has_tiny_weights ? Precision::tf32 : half;
}

}  // namespace

Narrowing narrow_buffers(Schedule& schedule, const CompileOptions& options) {
  Narrowing narrowing{std::vector<bool>(schedule.buffers.size()), std::vector(schedule.steps.size(), Precision::fp32)};
  if (options.precision == Precision::fp32) return narrowing;
  const bool keeps_range = options.precision == Precision::tf32 || options.precision == Precision::bf16;
  const Precision math = keeps_range ? options.precision : Precision::fp16;

  std::vector<Traits> traits;
  for (const Step& step : schedule.steps) {
    traits.push_back(traits_of(step, options.wide_layers));
    if (!keeps_range) check_constants(step, schedule, traits.back());
  }
  std::vector<bool> is_exact = find_exact(schedule, traits);
  std::ranges::transform(traits, narrowing.math.begin(), [&](const Traits& own) { return math_for(own, math); });
  if (math == Precision::tf32) return narrowing;

  narrowing.narrowed = choose_narrowed(schedule, traits, std::move(is_exact));
  for (BufferId id = 0; id < schedule.buffers.size(); ++id) {
    if (narrowing.narrowed[id]) schedule.buffers[id].dtype = math == Precision::bf16 ? DType::bf16 : DType::f16;
  }
  return narrowing;
}

}  // namespace ingot
