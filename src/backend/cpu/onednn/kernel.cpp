#include "backend/cpu/onednn/kernel.hpp"

#include <cmath>

#include "backend/cpu/onednn/primitive.hpp"
#include "backend/cpu/processor.hpp"
#include "backend/cpu/products/epilogue.hpp"
#include "backend/cpu/threads.hpp"
#include "ir/unmapped.hpp"
#include "ops/matmul.hpp"
#include "ops/window.hpp"
#include "passes/fuse.hpp"

namespace ingot::cpu {
namespace {

bool multiplies(const Node* anchor) { return anchor && (anchor->op.is<Conv>() || anchor->op.is<MatMul>()); }

/// oneDNN would share out even a product that takes less time than waking the threads.
bool is_worth_threads(const Problem& problem) {
  constexpr double least_multiplications = 250'000;
  double volume = 1;
  for (const Layout& layout : {problem.source, problem.weights, problem.result}) {
    volume *= static_cast<double>(layout.get_size()) / sizeof(float);
  }
  // The root is exact for one matrix product, and near enough for the rest.
  return std::sqrt(volume) >= least_multiplications;
}

std::optional<ProblemTypes> types_for(DType source, DType weights, DType sums) {
  using Type = dnnl::memory::data_type;
  if (sums == DType::i32 && weights == DType::i8 && processor().has_vnni) {
    return ProblemTypes{source == DType::u8 ? Type::u8 : Type::s8, Type::s8, Type::s8, Type::s32};
  }
  if (sums != DType::f32) return std::nullopt;
  if (source == DType::f32 && weights == DType::f32) return ProblemTypes{Type::f32, Type::f32, Type::f32, Type::f32};
  if (source != DType::bf16 || !processor().has_bf16) return std::nullopt;
  return ProblemTypes{Type::bf16, weights == DType::f32 ? Type::f32 : Type::bf16, Type::bf16, Type::f32};
}

class OnednnKernel {
 public:
  OnednnKernel(const Step& step, const StepFormat& format, StoredOperand source, StoredOperand weights,
               ProblemTypes types, std::optional<Tensor> constant_weights)
      : step_(step),
        format_(format),
        source_(std::move(source)),
        weights_(std::move(weights)),
        types_(types),
        epilogue_(step, format) {
    if (constant_weights) packed_.emplace(std::move(*constant_weights));
  }

  Launch plan(const Bindings& bindings) const {
    const std::optional<Problem> problem = problem_of(*anchor_of(*step_.body), source_, weights_, types_, bindings);
    if (!problem) return plan_interpreted(step_, format_, bindings);
    if (is_worth_threads(*problem)) return plan_problem(*problem, bindings);
    const ThreadCountScope planning_alone(1, ThreadPool::openmp);
    Launch launch = plan_problem(*problem, bindings);
    launch.run = [run = std::move(launch.run)](const Operands& operands) {
      const ThreadCountScope running_alone(1, ThreadPool::openmp);
      run(operands);
    };
    return launch;
  }

 private:
  Launch plan_problem(const Problem& problem, const Bindings& bindings) const {
    std::optional<Launch> sums =
        plan_primitive(problem, {source_.input, weights_.input, packed_ ? &*packed_ : nullptr});
    return sums ? epilogue_.after(std::move(*sums), bindings) : plan_interpreted(step_, format_, bindings);
  }

  Step step_;
  StepFormat format_;
  StoredOperand source_;
  StoredOperand weights_;
  ProblemTypes types_;
  Epilogue epilogue_;
  std::optional<PackedWeights> packed_;
};

}  // namespace

bool suits_amx(const Step& step, const StepFormat& format) {
  const Node* anchor = anchor_of(*step.body);
  if (!multiplies(anchor)) return false;
  const std::optional<StoredOperand> source = stored_operand(*step.body, anchor->inputs[0]);
  if (!source) return false;
  const DType stored = format.inputs[source->input];
  if (!(stored == DType::bf16 && format.math == Precision::bf16) && stored != DType::u8 && stored != DType::i8) {
    return false;
  }
  // The sums take a trip through memory, which only a deep product makes up for.
  const auto is_at_least = [](const Dim& size, int64_t least) { return size.bounds().high >= least; };
  const loop::GemmSizes sizes = loop::gemm_sizes(*anchor);
  return is_at_least(sizes.rows, 16) && is_at_least(sizes.columns, 32) && is_at_least(sizes.depth, 256);
}

Kernel onednn_kernel(const Step& step, const StepFormat& format, std::span<const Buffer> buffers) {
  const Node* anchor = anchor_of(*step.body);
  if (!multiplies(anchor)) return {};
  const std::optional<StoredOperand> source = stored_operand(*step.body, anchor->inputs[0]);
  const std::optional<StoredOperand> weights = stored_operand(*step.body, anchor->inputs[1]);
  if (!source || !weights) return {};
  const std::optional<ProblemTypes> types =
      types_for(format.inputs[source->input], format.inputs[weights->input], anchor->result().dtype());
  if (!types) return {};

  const Buffer& buffer = buffers[step.inputs[weights->input]];
  std::optional<Tensor> constant;
  if (buffer.kind == Buffer::Kind::constant) constant = unmapped(buffer.constant);
  if (is_transposed_convolution(*anchor)) {
    if (!constant) return {};
    constant = reverse_taps(*constant, evaluate(weights->shape, {}));
  }
  const auto kernel =
      std::make_shared<const OnednnKernel>(step, format, *source, *weights, *types, std::move(constant));
  return [kernel](const Bindings& bindings) { return kernel->plan(bindings); };
}

}  // namespace ingot::cpu
