#include <algorithm>

#include "backend/common/plan_cache.hpp"
#include "backend/common/step_errors.hpp"
#include "backend/cuda/device.hpp"
#include "backend/cuda/launch.hpp"
#include "backend/cuda/layout.hpp"
#include "ops/movement.hpp"

namespace ingot::cuda {
namespace {

/// A slot whose address may change with every call.
struct CallersSlot {
  size_t step;
  size_t slot;
  const Buffer* buffer;
};

struct Plan {
  std::vector<Launch> launches;
  std::vector<std::vector<void*>> addresses;  ///< For each step and each slot.
  std::vector<CallersSlot> callers_slots;
  std::vector<size_t> open_launches;  ///< Those that use any of them.
  std::optional<LaunchGraph> graph;
  bool has_run = false;
};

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
    throw fault->kind == Fault::Kind::bad_index ? index_out_of_range(source) : half_overflow(source);
  }

 private:
  static void point_at_callers(Plan& plan, const Call& call) {
    for (const auto& [step, slot, buffer] : plan.callers_slots) {
      const bool is_input = buffer->kind == Buffer::Kind::input;
      plan.addresses[step][slot] =
          is_input ? const_cast<void*>(call.inputs[buffer->index]) : call.outputs[buffer->index];
    }
    for (const size_t i : plan.open_launches) {
      if (plan.launches[i].point_at(plan.addresses) && plan.graph) plan.graph->update(i, plan.launches[i]);
    }
  }

  const Buffer* callers_buffer(size_t place) const {
    const Buffer* buffer = place < buffers_.size() ? &buffers_[place] : nullptr;
    return buffer && (buffer->kind == Buffer::Kind::input || buffer->kind == Buffer::Kind::output) ? buffer : nullptr;
  }

  void reserve(size_t bytes) {
    if (arena_ && bytes <= arena_bytes_) return;
    plans_.clear();
    arena_.reset();
    arena_ = allocate(program_.device, bytes);
    arena_bytes_ = bytes;
  }

  Plan make_plan(const Bindings& bindings) {
    const Layout layout(program_, bindings);
    reserve(layout.memory.bytes);
    Plan plan;
    for (size_t i = 0; i < layout.steps.size(); ++i) {
      const auto& [variant, places, has_work, runs_beside, time] = layout.steps[i];
      std::vector<void*>& addresses = plan.addresses.emplace_back();
      for (size_t slot = 0; slot < places.size(); ++slot) {
        if (const Buffer* buffer = callers_buffer(places[slot])) plan.callers_slots.push_back({i, slot, buffer});
        void* in_arena = static_cast<std::byte*>(arena_.get()) + layout.memory.offsets[places[slot]];
        addresses.push_back(variant->constants[slot] ? variant->constants[slot].get() : in_arena);
      }
      if (!has_work) continue;
      KernelStatus status = faults_.status_for(i);
      status.runs_beside = runs_beside ? 1 : 0;
      const size_t first = plan.launches.size();
      append_launches(plan.launches, *variant->tactic, variant->functions, bindings, status, program_.target);
      const bool is_open = std::ranges::any_of(variant->tactic->slots_used(), [&](SlotRef used) {
        return callers_buffer(layout.steps[i - used.steps_back].places[used.slot]) != nullptr;
      });
      for (size_t launch = first; launch < plan.launches.size(); ++launch) {
        if (is_open) {
          plan.open_launches.push_back(launch);
        } else {
          plan.launches[launch].point_at(plan.addresses);
        }
      }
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
