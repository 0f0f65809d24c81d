#include "backend/cpu/choose_kernel.hpp"

#include "backend/common/narrowing.hpp"
#include "backend/cpu/attention/kernel.hpp"
#include "backend/cpu/loop_kernel.hpp"
#include "backend/cpu/onednn/kernel.hpp"
#include "backend/cpu/ordering/kernel.hpp"
#include "backend/cpu/processor.hpp"
#include "backend/cpu/products/kernels.hpp"
#include "backend/cpu/products/winograd_choice.hpp"
#include "backend/cpu/separate_pools.hpp"
#include "ops/attention.hpp"
#include "ops/block_weights.hpp"
#include "ops/matmul.hpp"
#include "ops/movement.hpp"
#include "ops/window.hpp"
#include "passes/block_weights.hpp"
#include "passes/fuse.hpp"
#include "passes/rules.hpp"

namespace ingot::cpu {
namespace {

/// The right operand of a product is packed anyway, as quickly from columns as from rows.
bool reads_through(const Node& anchor, size_t index) {
  const Value operand = anchor.inputs[index];
  if (operand.made_by<BlockWeights>()) return true;
  if (anchor.op.is<Attention>()) return attention_reads_through(anchor, index);
  const auto* transpose = operand.made_by<Transpose>();
  if (!anchor.op.is<MatMul>() || index != 1 || !transpose || operand.dtype() == DType::f64) return false;
  Ints swapped = first_integers(operand.rank());
  std::swap(swapped[swapped.size() - 2], swapped.back());
  const Op& maker = operand.operand(0).node->op;
  return transpose->perm == swapped && (maker.is<Parameter>() || maker.is<MatMul>());
}

/// Whether `block_kernel` is all that would read BlockWeights.
bool multiplies_block_weights_only(const Graph& graph) {
  const auto is_in_blocks = [](Value value) { return value.made_by<BlockWeights>() != nullptr; };
  const auto reads_none_otherwise = [&](const std::unique_ptr<const Node>& node) {
    const bool multiplies = node->op.is<MatMul>() && processor().runs_generated_code();
    return std::ranges::none_of(std::span(node->inputs).first(multiplies ? 1 : node->inputs.size()), is_in_blocks);
  };
  return std::ranges::all_of(graph.nodes(), reads_none_otherwise) && std::ranges::none_of(graph.outputs, is_in_blocks);
}

}  // namespace

Schedule schedule_for_cpu(const Graph& graph) {
  if (!multiplies_block_weights_only(graph)) return schedule_for_cpu(expand_block_weights(graph));
  const FusionPolicy policy{.reads_through = reads_through, .stores_scrambled_tables = true};
  const auto needs_rewriting = [](const std::unique_ptr<const Node>& node) {
    const auto* conv = node->op.as<Conv>();
    if (conv) return element_count(conv->spacing) > 1;
    return node->op.is<Attention>() ? node->result().dtype() != DType::f32 : is_worth_separating(node->op);
  };
  if (std::ranges::none_of(graph.nodes(), needs_rewriting)) return make_schedule(fuse(graph, policy));
  bool changed = false;
  const Graph rewritten =
      rewrite(graph, std::to_array<Rule>({expand_other_attention, interleave_phases, separate_pool}), changed);
  return make_schedule(fuse(rewritten, policy));
}

std::vector<StepFormat> choose_formats(Schedule& schedule, const CompileOptions& options) {
  // What int8 leaves in floats is quickest here in float32.
  const bool narrows = options.precision != Precision::fp32 && options.precision != Precision::int8;
  const Narrowing narrowing = narrows ? narrow_buffers(schedule, options) : Narrowing();
  const std::vector<WinogradUse> winograd =
      choose_winograd_steps(schedule, options.profiles.empty() ? Bindings() : options.profiles.front());
  std::vector<StepFormat> formats;
  for (const Step& step : schedule.steps) {
    StepFormat format{{}, schedule.buffers[step.output].dtype};
    for (const BufferId input : step.inputs) format.inputs.push_back(schedule.buffers[input].dtype);
    format.winograd = winograd[formats.size()];
    if (narrows) {
      format.reports_overflow = narrowing.narrowed[step.output] && format.output == DType::f16;
      format.math = narrowing.math[formats.size()];
    }
    formats.push_back(std::move(format));
  }
  return formats;
}

Choice choose_kernel(const Step& step, const StepFormat& format, std::span<const Buffer> buffers) {
  if (Kernel kernel = ordering_kernel(step)) return {std::move(kernel), "ordering"};
  if (Kernel kernel = attention_kernel(step, format)) return {std::move(kernel), "attention"};
  if (Kernel kernel = block_kernel(step, format)) return {std::move(kernel), "matrix"};
  if (Kernel kernel = window_kernel(step, format, buffers)) return {std::move(kernel), "window"};
  if (!processor().has_amx || !suits_amx(step, format)) {
    if (auto [kernel, packed] = matrix_kernel(step, format, buffers); kernel)
      return {std::move(kernel), "matrix", packed};
  }
  if (Kernel kernel = double_kernel(step, format)) return {std::move(kernel), "matrix"};
  if (Kernel kernel = onednn_kernel(step, format, buffers)) return {std::move(kernel), "onednn"};
  return {loop_kernel(step, format), "loop"};
}

}  // namespace ingot::cpu
