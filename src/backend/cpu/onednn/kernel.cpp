#include "backend/cpu/onednn/kernel.hpp"

#include <cfenv>
#include <cmath>

#include "backend/cpu/loop_kernel.hpp"
#include "backend/cpu/onednn/primitive.hpp"
#include "backend/cpu/threads.hpp"
#include "loop/lower.hpp"
#include "ops/matmul.hpp"
#include "ops/window.hpp"
#include "passes/fuse.hpp"

namespace ingot::cpu {
namespace {

/// Whether this thread has met a NaN since it last asked. x86's minimum and maximum raise the flag on one.
bool take_invalid_flag() {
  const bool is_raised = std::fetestexcept(FE_INVALID) != 0;
  if (is_raised) std::feclearexcept(FE_INVALID);
  return is_raised;
}

bool take_invalid_flags() {
  return any_thread([](int /*thread*/, int /*team*/) { return take_invalid_flag(); });
}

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

/// Makes an epilogue load its product from one more input.
loop::Loop with_stored_product(loop::Loop epilogue, size_t input) {
  for (loop::Instruction& instruction : epilogue.code) {
    if (instruction.kind != loop::Instruction::Kind::product) continue;
    instruction.kind = loop::Instruction::Kind::load;
    instruction.buffer = input;
    instruction.position = epilogue.phases.front().store->position;
  }
  return epilogue;
}

class OnednnKernel {
 public:
  OnednnKernel(const Step& step, StoredOperand source, StoredOperand weights, std::optional<Tensor> constant_weights)
      : step_(step),
        source_(std::move(source)),
        weights_(std::move(weights)),
        epilogue_(loop::lower_epilogue(*step.body)) {
    if (constant_weights) packed_.emplace(std::move(*constant_weights));
    if (has_float32_result()) post_ops_ = match_post_ops(epilogue_, input_dtypes(step));
  }

  Launch plan(const Bindings& bindings) const {
    const std::optional<Problem> problem = problem_of(*anchor_of(*step_.body), source_, weights_, bindings);
    if (!problem) return loop_kernel(step_)(bindings);
    if (is_worth_threads(*problem)) return plan_problem(*problem, bindings);
    const ThreadCountScope planning_alone(1);
    Launch launch = plan_problem(*problem, bindings);
    launch.run = [run = std::move(launch.run)](const Operands& operands) {
      const ThreadCountScope running_alone(1);
      run(operands);
    };
    return launch;
  }

 private:
  Launch plan_problem(const Problem& problem, const Bindings& bindings) const {
    std::optional<Launch> fused = post_ops_ ? plan_primitive(problem, inputs(), *post_ops_) : std::nullopt;
    if (!fused) return plan_unfused(problem, bindings);
    if (post_ops_->can_lose_nan()) keep_nans(*fused, problem, bindings);
    return std::move(*fused);
  }

  bool has_float32_result() const { return step_.body->outputs.front().dtype() == DType::f32; }
  PrimitiveInputs inputs() const { return {source_.input, weights_.input, packed_ ? &*packed_ : nullptr}; }

  /// The bare primitive, and then the epilogue as a loop: in place, unless it changes the element type.
  Launch plan_unfused(const Problem& problem, const Bindings& bindings) const {
    const std::optional<Launch> product = plan_primitive(problem, inputs(), {});
    if (!product) return loop_kernel(step_)(bindings);
    std::vector<DType> dtypes = input_dtypes(step_);
    const std::array loops = {with_stored_product(epilogue_, dtypes.size())};
    dtypes.push_back(DType::f32);
    const Launch epilogue = plan_loops(step_, loops, dtypes, bindings);
    const size_t product_bytes = has_float32_result() ? 0 : whole_cache_lines(problem.result.get_size());
    return {product->tactic + " + loop", product_bytes + std::max(product->scratch_bytes, epilogue.scratch_bytes),
            [=, inputs = std::vector<const void*>(dtypes.size())](const Operands& operands) mutable {
              void* sums = product_bytes == 0 ? operands.output : operands.scratch;
              std::ranges::copy(operands.inputs, inputs.begin());
              inputs.back() = sums;
              product->run({operands.inputs, sums, operands.scratch + product_bytes});
              epilogue.run({inputs, operands.output, operands.scratch + product_bytes});
            }};
  }

  /// oneDNN's ReLU turns NaN into 0, which would hide bad data behind a plausible answer. The processor notes when that
  /// may have happened, and then the step runs again unfused. Sound data pays only for reading the flag.
  void keep_nans(Launch& fused, const Problem& problem, const Bindings& bindings) const {
    fused.run = [this, problem, bindings, run = std::move(fused.run), exact = Launch(),
                 scratch = Memory()](const Operands& operands) mutable {
      take_invalid_flag();  // The caller may have left its own raised.
      run(operands);
      if (!take_invalid_flags()) return;
      if (!scratch) {
        exact = plan_unfused(problem, bindings);
        scratch = allocate(exact.scratch_bytes);
      }
      exact.run({operands.inputs, operands.output, scratch.get()});
      take_invalid_flags();
    };
  }

  Step step_;
  StoredOperand source_;
  StoredOperand weights_;
  loop::Loop epilogue_;
  std::optional<PackedWeights> packed_;
  std::optional<PostOps> post_ops_;
};

}  // namespace

Kernel onednn_kernel(const Step& step, std::span<const Buffer> buffers) {
  const Node* anchor = anchor_of(*step.body);
  if (!anchor || !(anchor->op.is<Conv>() || anchor->op.is<MatMul>())) return {};
  const std::optional<StoredOperand> source = stored_operand(*step.body, anchor->inputs[0]);
  const std::optional<StoredOperand> weights = stored_operand(*step.body, anchor->inputs[1]);
  if (!source || !weights) return {};

  const Buffer& buffer = buffers[step.inputs[weights->input]];
  std::optional<Tensor> constant;
  if (buffer.kind == Buffer::Kind::constant) constant = buffer.constant;
  if (is_transposed_convolution(*anchor)) {
    if (!constant) return {};
    constant = reverse_taps(*constant, evaluate(weights->shape, {}));
  }
  const auto kernel = std::make_shared<const OnednnKernel>(step, *source, *weights, std::move(constant));
  return [kernel](const Bindings& bindings) { return kernel->plan(bindings); };
}

}  // namespace ingot::cpu
