#include "backend/cuda/prepare.hpp"

#include <algorithm>
#include <cmath>

#include "backend/cuda/rewrites.hpp"
#include "ops/builder.hpp"
#include "ops/matmul.hpp"
#include "ops/ordering_ops.hpp"
#include "ops/reduction.hpp"
#include "ops/window.hpp"
#include "passes/fuse.hpp"

namespace ingot::cuda {
namespace {

constexpr float largest_half = 65504;
/// Weights that are all smaller than this would lose digits in float16's subnormal range.
constexpr float smallest_precise_half = 1.0F / 4096;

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
  bool multiplies = false;  ///< Its anchor is a convolution or a product.
  bool is_softmax = false;
  bool is_ordering = false;  ///< Rounding would make ties, and its kernels read and write only the model's own types.
  bool has_huge_constant = false;
  bool has_tiny_weights = false;
};

Traits traits_of(const Step& step, const Schedule& schedule) {
  const Node* anchor = anchor_of(*step.body);
  Traits traits{.multiplies = anchor && (anchor->op.is<Conv>() || anchor->op.is<MatMul>()),
                .is_softmax = anchor && anchor->op.is<Softmax>(),
                .is_ordering = anchor && is_ordering_op(anchor->op)};
  const auto consider = [&](const Tensor& tensor, Value value) {
    const float largest = largest_finite(tensor);
    const bool is_factor = traits.multiplies && std::ranges::count(anchor->inputs, value) > 0;
    // Exporters spell an open end of a clip as the largest float.
    traits.has_huge_constant |= largest > largest_half && (is_factor || largest < std::numeric_limits<float>::max());
    traits.has_tiny_weights |= is_factor && largest > 0 && largest < smallest_precise_half;
  };
  for (size_t i = 0; i < step.inputs.size(); ++i)
    consider(schedule.buffers[step.inputs[i]].constant, step.body->parameters()[i]);
  for (const auto& node : step.body->nodes()) {
    if (const Tensor* literal = constant_of(node->result())) consider(*literal, node->result());
  }
  return traits;
}

/// Only what lies between two products, or feeds one, is narrowed. What prepares the inputs and what decodes the last
/// layer, such as coordinates and the logits of a softmax, keeps its precision.
std::vector<bool> choose_narrowed(const Schedule& schedule, const std::vector<Traits>& traits) {
  const size_t count = schedule.buffers.size();
  std::vector<bool> follows_product(count);
  for (size_t i = 0; i < traits.size(); ++i) {
    const Step& step = schedule.steps[i];
    follows_product[step.output] =
        traits[i].multiplies || std::ranges::any_of(step.inputs, [&](BufferId id) { return follows_product[id]; });
  }
  std::vector<bool> precedes_product(count);
  std::vector<bool> feeds_product(count);
  std::vector<bool> stays_wide(count);
  std::vector<bool> narrowed(count);
  for (size_t i = traits.size(); i-- > 0;) {
    const Step& step = schedule.steps[i];
    const BufferId made = step.output;
    const Buffer& buffer = schedule.buffers[made];
    narrowed[made] = buffer.kind == Buffer::Kind::temporary && buffer.dtype == DType::f32 && !stays_wide[made] &&
                     !traits[i].has_huge_constant && !traits[i].is_ordering &&
                     (feeds_product[made] || (follows_product[made] && precedes_product[made]));
    for (size_t k = 0; k < step.inputs.size(); ++k) {
      const BufferId input = step.inputs[k];
      const bool is_factor =
          traits[i].multiplies && std::ranges::count(anchor_of(*step.body)->inputs, step.body->parameters()[k]) > 0;
      if (traits[i].multiplies || precedes_product[made]) precedes_product[input] = true;
      if (is_factor) feeds_product[input] = true;
      if (traits[i].is_softmax || traits[i].is_ordering || traits[i].has_tiny_weights) stays_wide[input] = true;
    }
  }
  return narrowed;
}

Math math_for(Precision precision, const Traits& traits, const Target& target) {
  if (precision == Precision::fp16 && !traits.has_huge_constant && !traits.has_tiny_weights) return Math::fp16;
  return precision != Precision::fp32 && target.architecture >= 80 ? Math::tf32 : Math::fp32;
}

}  // namespace

Prepared prepare(const Graph& graph, Precision precision, const Target& target) {
  const FusionPolicy policy{[](const Node& /*anchor*/, size_t /*index*/) { return true; }};
  Schedule schedule = make_schedule(fuse(rewrite_for_gpu(graph), policy));
  std::vector<Traits> traits(schedule.steps.size());
  if (precision == Precision::fp16) {
    std::ranges::transform(schedule.steps, traits.begin(), [&](const Step& step) { return traits_of(step, schedule); });
  }
  const std::vector<bool> narrowed = choose_narrowed(schedule, traits);
  const auto slot_of = [&](BufferId id) {
    Buffer& buffer = schedule.buffers[id];
    if (narrowed[id]) buffer.dtype = DType::f16;
    return Slot{buffer.dtype, buffer.kind == Buffer::Kind::constant, narrowed[id]};
  };
  std::vector<Problem> problems;
  for (size_t i = 0; i < traits.size(); ++i) {
    const Step& step = schedule.steps[i];
    Problem& problem = problems.emplace_back(Problem{step.body, {}, math_for(precision, traits[i], target), target});
    for (const BufferId input : step.inputs) problem.slots.push_back(slot_of(input));
    problem.slots.push_back(slot_of(step.output));
  }
  return {std::move(schedule), std::move(problems)};
}

}  // namespace ingot::cuda
