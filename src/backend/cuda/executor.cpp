#include <algorithm>

#include "backend/common/plan_cache.hpp"
#include "backend/cuda/device.hpp"
#include "backend/cuda/launch.hpp"
#include "backend/cuda/program.hpp"
#include "ops/movement.hpp"

namespace ingot::cuda {
namespace {

/// Vector accesses and the copy engine need this.
constexpr std::uintptr_t buffer_alignment = 16;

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
};

bool is_callers(const Buffer& buffer) {
  return buffer.kind == Buffer::Kind::input || buffer.kind == Buffer::Kind::output;
}

class GpuExecutor final : public Executor {
 public:
  explicit GpuExecutor(const GpuProgram& program)
      : program_(program), buffers_(program.schedule.buffers), addresses_(buffers_.size()), faults_(program.device) {
    for (BufferId id = 0; id < buffers_.size(); ++id) {
      if (is_callers(buffers_[id])) callers_.push_back(id);
    }
  }

  void enqueue(const Call& call) override {
    const ContextScope scope(program_.device);
    auto* stream = static_cast<CUstream>(call.stream);
    Plan& plan = plans_.find(call.bindings, [&] { return make_plan(call.bindings); });
    CUstreamCaptureStatus capture{};
    check(driver().cuStreamIsCapturing(stream, &capture));
    const bool replays = capture == CU_STREAM_CAPTURE_STATUS_NONE;
    if (replays) order_after_last_call(stream);

    const auto stand_ins = take_addresses(call);
    point_at_callers(plan);
    if (replays && plan.launches.size() > 1) {
      if (!plan.graph) plan.graph.emplace(program_.device, plan.launches);
      plan.graph->enqueue(stream);
    } else {
      for (Launch& launch : plan.launches) launch.enqueue(stream);
    }
    for (const auto& [id, stand_in] : stand_ins) {
      if (buffers_[id].kind != Buffer::Kind::output) continue;
      copy(program_.device, call.outputs[buffers_[id].index], stand_in.get(), bytes_of(id, call), stream);
    }
  }

  void synchronize(void* stream) override {
    cuda::synchronize(program_.device, stream);
    if (busy_stream_ == static_cast<CUstream>(stream)) busy_stream_.reset();
    const auto fault = faults_.take();
    if (!fault) return;
    const std::string& source = program_.schedule.steps[fault->step].source;
    if (fault->kind == Fault::Kind::bad_index) throw index_out_of_range(source);
    throw Error({.where = source,
                 .cause = "a value here is larger than float16 can hold (65504)",
                 .fix = "check the scale of the inputs, or build with precision tf32 or fp32"});
  }

 private:
  /// Calls share the arena. The earlier stream may no longer exist, so the wait is for the whole device.
  void order_after_last_call(CUstream stream) {
    if (busy_stream_.value_or(stream) != stream) check(driver().cuCtxSynchronize());
    busy_stream_ = stream;
  }

  size_t bytes_of(BufferId id, const Call& call) const {
    return tensor_bytes(buffers_[id].dtype, buffers_[id].elements, call.bindings);
  }

  /// Returns the aligned buffers that stand in for those of the caller's that are not.
  std::map<BufferId, std::shared_ptr<void>> take_addresses(const Call& call) {
    std::map<BufferId, std::shared_ptr<void>> stand_ins;
    for (const BufferId id : callers_) {
      const bool is_input = buffers_[id].kind == Buffer::Kind::input;
      void* given = is_input ? const_cast<void*>(call.inputs[buffers_[id].index]) : call.outputs[buffers_[id].index];
      addresses_[id] = given;
      if (reinterpret_cast<std::uintptr_t>(given) % buffer_alignment == 0) continue;
      addresses_[id] = (stand_ins[id] = allocate_in_stream(program_.device, bytes_of(id, call), call.stream)).get();
      if (is_input) copy(program_.device, addresses_[id], given, bytes_of(id, call), call.stream);
    }
    return stand_ins;
  }

  void point_at_callers(Plan& plan) {
    for (OpenStep& open : plan.open_steps) {
      const Step& step = program_.schedule.steps[open.step];
      for (size_t slot = 0; slot <= step.inputs.size(); ++slot) {
        if (const BufferId id = buffer_in(step, slot); is_callers(buffers_[id])) open.slots[slot] = addresses_[id];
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
  std::vector<BufferId> callers_;
  std::vector<void*> addresses_;  ///< Of the caller's buffers, in this call.
  FaultLog faults_;
  std::shared_ptr<void> arena_;
  size_t arena_bytes_ = 0;
  PlanCache<Plan> plans_;
  std::optional<CUstream> busy_stream_;
};

}  // namespace

std::unique_ptr<Executor> GpuProgram::executor() const { return std::make_unique<GpuExecutor>(*this); }

}  // namespace ingot::cuda
