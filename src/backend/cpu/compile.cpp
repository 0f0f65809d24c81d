#include "backend/cpu/compile.hpp"

#include <algorithm>
#include <mutex>

#include "backend/common/kernel_program.hpp"
#include "backend/common/plan_cache.hpp"
#include "backend/common/step_recorder.hpp"
#include "backend/cpu/batch_slicing.hpp"
#include "backend/cpu/choose_kernel.hpp"
#include "backend/cpu/memory.hpp"
#include "backend/cpu/threads.hpp"
#include "ir/unmapped.hpp"

namespace ingot::cpu {
namespace {

bool has_static_inputs(const Graph& graph) {
  return std::ranges::all_of(graph.parameters(), [](Value input) { return is_static(input.shape()); });
}

/// Planning takes time and memory in step with the sizes, so it must not start on ones that no machine could hold.
void require_plausible(const Buffer& buffer, const Bindings& bindings) {
  constexpr int64_t max_elements = int64_t{1} << 36;
  const int64_t elements = buffer.elements.evaluate(bindings);
  if (elements <= max_elements) return;
  throw Error({.cause = format("a tensor has {} elements, and the limit is {}", elements, max_elements),
               .fix = "use a smaller batch, or check the sizes that the model is given"});
}

/// Everything that follows from the sizes.
struct Plan {
  std::vector<Launch> launches;
  MemoryPlan memory;  ///< The buffers, and then each step's scratch memory.
};

class CpuProgram final : public KernelProgram {
 public:
  CpuProgram(const Graph& graph, const CompileOptions& options)
      : threads_(options.threads > 0 ? options.threads : usable_cores()),
        schedule_(schedule_for_cpu(graph)),
        batch_(independent_batch(graph)) {
    const ThreadCountScope scope(threads_);
    const std::vector<StepFormat> formats = choose_formats(schedule_, options);
    std::vector<BufferId> read_by_calls;
    for (const Step& step : schedule_.steps) {
      report(options.progress, "choosing kernels", kernels_.size(), schedule_.steps.size());
      located(step.source, [&] {
        const StepFormat& format = formats[kernels_.size()];
        auto [kernel, family, packed_input] = choose_kernel(step, format, schedule_.buffers);
        if (family == "onednn") pool_ = ThreadPool::openmp;
        for (size_t i = 0; i < step.inputs.size(); ++i) {
          if (i != packed_input) read_by_calls.push_back(step.inputs[i]);
        }
        kernels_.push_back(std::move(kernel));
        roundings_.push_back(format.math);
        reports_.push_back({step.source, op_names(step), family, {format.output, step.body->outputs[0].shape()}});
      });
    }
    for (const BufferId id : read_by_calls) schedule_.buffers[id].constant = unmapped(schedule_.buffers[id].constant);
    report(options.progress, "choosing kernels", kernels_.size(), kernels_.size());
    if (!options.profiles_can_run || (options.profiles.empty() && !has_static_inputs(graph))) return;
    first_sizes_ = largest_slice(options.profiles.empty() ? Bindings() : options.profiles.front());
    first_plan_ = make_plan(first_sizes_, options.progress);
    for (size_t i = 0; i < reports_.size(); ++i) reports_[i].tactic = first_plan_->launches[i].tactic;
  }

  std::unique_ptr<Executor> executor() const override;
  std::vector<StepReport> steps() const override { return reports_; }
  size_t arena_bytes(const Bindings& bindings) const override {
    return make_plan(largest_slice(bindings)).memory.bytes;
  }
  std::string tuning() const override { return {}; }

  const Schedule& kernel_schedule() const override { return schedule_; }
  Precision rounding_of(size_t step) const override { return roundings_[step]; }
  PlanReport plan_report(const Bindings& bindings) const override {
    const Bindings slice = largest_slice(bindings);
    const Plan plan = make_plan(slice);
    PlanReport found{{}, lifetimes_of(plan.launches, slice), plan.memory};
    for (const Launch& launch : plan.launches) found.tactics.push_back(launch.tactic);
    return found;
  }

  ThreadCountScope use_threads() const { return ThreadCountScope(threads_, pool_); }
  Slicing slicing(const Bindings& bindings) const { return slice_batch(schedule_, batch_, bindings, threads_); }

  /// The plan made while compiling goes to the first executor that wants it. Others share its weights and code.
  Plan take_plan(const Bindings& bindings) const {
    if (const std::scoped_lock lock(mutex_); first_plan_ && bindings == first_sizes_) {
      return *std::exchange(first_plan_, std::nullopt);
    }
    return make_plan(bindings);
  }

 private:
  Bindings largest_slice(const Bindings& bindings) const { return slicing(bindings).slices.front().bindings; }

  std::vector<Lifetime> lifetimes_of(std::span<const Launch> launches, const Bindings& bindings) const {
    std::vector<Lifetime> lifetimes = buffer_lifetimes(schedule_, bindings);
    for (size_t i = 0; i < launches.size(); ++i) lifetimes.push_back({launches[i].scratch_bytes, i, i});
    return lifetimes;
  }

  Plan make_plan(const Bindings& bindings, const Progress& progress = {}) const {
    const ThreadCountScope scope = use_threads();
    Plan plan;
    for (size_t i = 0; i < kernels_.size(); ++i) {
      const Step& step = schedule_.steps[i];
      plan.launches.push_back(located(step.source, [&] {
        for (const BufferId input : step.inputs) require_plausible(schedule_.buffers[input], bindings);
        require_plausible(schedule_.buffers[step.output], bindings);
        return kernels_[i](bindings);
      }));
      report(progress, "preparing kernels", i + 1, kernels_.size());
    }
    plan.memory = plan_memory(lifetimes_of(plan.launches, bindings));
    return plan;
  }

  int threads_;
  ThreadPool pool_ = ThreadPool::own;
  Schedule schedule_;
  std::optional<Dim> batch_;
  std::vector<Kernel> kernels_;
  std::vector<Precision> roundings_;
  std::vector<StepReport> reports_;
  Bindings first_sizes_;
  mutable std::mutex mutex_;
  mutable std::optional<Plan> first_plan_;
};

class CpuExecutor final : public Executor {
 public:
  explicit CpuExecutor(const CpuProgram& program) : program_(&program) {}

  void enqueue(const Call& call) override {
    const ThreadCountScope scope = program_->use_threads();
    const Slicing& slicing = slicings_.find(call.bindings, [&] { return program_->slicing(call.bindings); });
    for (const Slicing::Slice& slice : slicing.slices) run(call, slice, slicing.item_bytes);
  }

  void synchronize(void* /*stream*/) override {}

 private:
  void run(const Call& call, const Slicing::Slice& slice, std::span<const size_t> item_bytes) {
    const Plan& plan = plans_.find(slice.bindings, [&] { return program_->take_plan(slice.bindings); });
    reserve_arena(plan.memory.bytes);
    const Schedule& schedule = program_->kernel_schedule();
    const auto in_arena = [&](size_t block) { return arena_.get() + plan.memory.offsets[block]; };
    const auto writable = [&](BufferId id) {
      const Buffer& buffer = schedule.buffers[id];
      if (buffer.kind != Buffer::Kind::output) return in_arena(id);
      return static_cast<std::byte*>(call.outputs[buffer.index]) + slice.first_item * item_bytes[id];
    };
    const auto readable = [&](BufferId id) -> const void* {
      const Buffer& buffer = schedule.buffers[id];
      if (buffer.kind == Buffer::Kind::constant) return buffer.constant.data();
      if (buffer.kind != Buffer::Kind::input) return writable(id);
      return static_cast<const std::byte*>(call.inputs[buffer.index]) + slice.first_item * item_bytes[id];
    };

    StepRecorder* const recorder = StepRecorder::current();
    for (size_t i = 0; i < schedule.steps.size(); ++i) {
      const Step& step = schedule.steps[i];
      inputs_.resize(step.inputs.size());
      std::ranges::transform(step.inputs, inputs_.begin(), readable);
      const TimedStep timed(recorder, &step, slice.bindings);
      plan.launches[i].run({inputs_, writable(step.output), in_arena(schedule.buffers.size() + i)});
      timed.finish();
    }
  }

  void reserve_arena(size_t bytes) {
    if (arena_ && bytes <= arena_bytes_) return;
    arena_.reset();
    arena_ = allocate(bytes);
    arena_bytes_ = bytes;
  }

  const CpuProgram* program_;
  PlanCache<Slicing> slicings_;
  PlanCache<Plan> plans_;
  Memory arena_;
  size_t arena_bytes_ = 0;
  std::vector<const void*> inputs_;
};

std::unique_ptr<Executor> CpuProgram::executor() const { return std::make_unique<CpuExecutor>(*this); }

}  // namespace

std::unique_ptr<Program> compile(const Graph& graph, const CompileOptions& options) {
  return std::make_unique<CpuProgram>(graph, options);
}

}  // namespace ingot::cpu
