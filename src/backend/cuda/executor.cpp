#include <algorithm>

#include "backend/common/plan_cache.hpp"
#include "backend/cuda/device.hpp"
#include "backend/cuda/launch.hpp"
#include "backend/cuda/program.hpp"
#include "ops/movement.hpp"

namespace ingot::cuda {
namespace {

/// A step that touches the caller's buffers, whose addresses may change with every call.
struct OpenStep {
  size_t step;
  size_t first_launch;
  size_t end_launch;
  std::vector<void*> slots;
};

struct Plan {
  std::vector<Launch> launches;
  std::vector<OpenStep> open_steps;
  std::optional<LaunchGraph> graph;
  bool has_run = false;
};

bool is_callers(const Buffer& buffer) {
  return buffer.kind == Buffer::Kind::input || buffer.kind == Buffer::Kind::output;
}

/// A caller who captures a graph of their own gets the kernels in it.
bool is_capturing(CUstream stream) {
  CUstreamCaptureStatus status{};
  check(driver().cuStreamIsCapturing(stream, &status));
  return status != CU_STREAM_CAPTURE_STATUS_NONE;
}

class GpuExecutor final : public Executor {
 public:
  explicit GpuExecutor(const GpuProgram& program)
      : program_(program), buffers_(program.schedule.buffers), faults_(program.device) {}

  void enqueue(const Call& call) override {
    const ContextScope scope(program_.device);
    auto* stream = static_cast<CUstream>(call.stream);
    Plan& plan = plans_.find(call.bindings, [&] { return make_plan(call.bindings); });
    point_at_callers(plan, call);
    // Making a graph costs more than launching once, and sizes that the data decides may never come again.
    if (plan.launches.size() > 1 && std::exchange(plan.has_run, true) && !is_capturing(stream)) {
      if (!plan.graph) plan.graph.emplace(program_.device, plan.launches);
      plan.graph->enqueue(stream);
    } else {
      for (Launch& launch : plan.launches) launch.enqueue(stream);
    }
  }

  void synchronize(void* stream) override {
    cuda::synchronize(program_.device, stream);

    const auto fault = faults_.take();
    if (!fault) return;
    const std::string& source = program_.schedule.steps[fault->step].source;
    if (fault->kind == Fault::Kind::bad_index) throw index_out_of_range(source);
    throw Error({.where = source,
                 .cause = "a value here is larger than float16 can hold (65504)",
                 .fix = "check the scale of the inputs, or build with precision tf32 or fp32"});
  }

 private:
  void point_at_callers(Plan& plan, const Call& call) {
    for (OpenStep& open : plan.open_steps) {
      const Step& step = program_.schedule.steps[open.step];
      for (size_t slot = 0; slot <= step.inputs.size(); ++slot) {
        const Buffer& buffer = buffers_[buffer_in(step, slot)];
        if (buffer.kind == Buffer::Kind::input) open.slots[slot] = const_cast<void*>(call.inputs[buffer.index]);
        if (buffer.kind == Buffer::Kind::output) open.slots[slot] = call.outputs[buffer.index];
      }
      for (size_t i = open.first_launch; i < open.end_launch; ++i) {
        if (plan.launches[i].point_at(open.slots) && plan.graph) plan.graph->update(i, plan.launches[i]);
      }
    }
  }

  static BufferId buffer_in(const Step& step, size_t slot) {
    return slot < step.inputs.size() ? step.inputs[slot] : step.output;
  }

  void reserve(size_t bytes) {
    if (arena_ && bytes <= arena_bytes_) return;
    plans_.clear();
    arena_.reset();
    arena_ = allocate(program_.device, bytes);
    arena_bytes_ = bytes;
  }

  Plan make_plan(const Bindings& bindings) {
    const Layout layout = program_.layout(bindings);
    reserve(layout.memory.bytes);
    Plan plan;
    for (size_t i = 0; i < layout.variants.size(); ++i) {
      const Step& step = program_.schedule.steps[i];
      const Variant& variant = *layout.variants[i];
      if (buffers_[step.output].elements.evaluate(bindings) == 0) continue;
      OpenStep open{i, plan.launches.size(), 0, {}};
      append_launches(plan.launches, *variant.tactic, variant.functions, bindings, faults_.status_for(i),
                      program_.target);
      open.end_launch = plan.launches.size();
      bool touches_callers = false;
      for (size_t slot = 0; slot < variant.constants.size(); ++slot) {
        const bool is_extra = slot > step.inputs.size();
        const size_t place = is_extra ? layout.first_extras[i] + slot - step.inputs.size() - 1 : buffer_in(step, slot);
        touches_callers = touches_callers || (!is_extra && is_callers(buffers_[place]));
        void* in_arena = static_cast<std::byte*>(arena_.get()) + layout.memory.offsets[place];
        open.slots.push_back(variant.constants[slot] ? variant.constants[slot].get() : in_arena);
      }
      for (Launch& launch : std::span(plan.launches).subspan(open.first_launch)) launch.point_at(open.slots);
      if (touches_callers) plan.open_steps.push_back(std::move(open));
    }
    return plan;
  }

  const GpuProgram& program_;
  const std::vector<Buffer>& buffers_;

  FaultLog faults_;
  std::shared_ptr<void> arena_;
  size_t arena_bytes_ = 0;
  PlanCache<Plan> plans_;
};

}  // namespace

std::unique_ptr<Executor> GpuProgram::executor() const { return std::make_unique<GpuExecutor>(*this); }

}  // namespace ingot::cuda
