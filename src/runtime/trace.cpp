#include "ingot/trace.hpp"

#include <array>
#include <chrono>
#include <deque>
#include <thread>

#include "backend/cuda/device.hpp"
#include "ingot/stream.hpp"
#include "runtime/compiled_model.hpp"
#include "runtime/gpu_memory.hpp"

namespace ingot {
namespace {

using Milliseconds = std::chrono::duration<double, std::milli>;
using Mark = std::shared_ptr<void>;

/// The host's time and the GPU's, from one origin.
class Clock {
 public:
  explicit Clock(Device device) : gpu_(device.index) {
    if (device.is_gpu()) gpu_origin_ = cuda::mark_time(gpu_, nullptr);
    synchronize(device, nullptr);
    origin_ = std::chrono::steady_clock::now();
  }

  double now() const { return Milliseconds(std::chrono::steady_clock::now() - origin_).count(); }
  /// Waits for the mark.
  double at(const Mark& mark) const { return cuda::milliseconds_between(gpu_, gpu_origin_.get(), mark.get()); }

 private:
  int gpu_;
  Mark gpu_origin_;
  std::chrono::steady_clock::time_point origin_;
};

Arrays pinned_copies(const Arrays& arrays, Device gpu) {
  Arrays copies;
  for (const auto& [name, array] : arrays) {
    const auto memory = cuda::allocate_pinned(gpu.index, std::max<size_t>(array.bytes(), 1));
    const Array copy(array.dtype(), array.shape(), memory.get(), Device::cpu(), memory);
    array.copy_to(copy);
    copies.emplace(name, copy);
  }
  return copies;
}

Arrays moved_to(Arrays arrays, Device device) {
  for (auto& [name, array] : arrays) array = array.to(device);
  return arrays;
}

/// The buffers of one call at a time.
class Slot {
 public:
  Slot(const Engine& engine, Context& context, const Arrays& inputs, bool transfers)
      : context_(context), device_(engine.device()), queues_(!engine.compiled().why_no_buffers), inputs_(inputs) {
    const Arrays results = context.run(inputs);
    if (!queues_) return;
    for (const TensorInfo& input : engine.inputs()) inputs_.at(input.name) = inputs.at(input.name).as(input.dtype);
    inputs_ = moved_to(inputs_, device_);
    outputs_ = moved_to(results, device_);
    if (!device_.is_gpu() || !transfers) return;
    host_inputs_ = pinned_copies(inputs_, device_);
    host_outputs_ = pinned_copies(outputs_, device_);
    uploads_ = cuda::create_stream(device_.index);
    downloads_ = cuda::create_stream(device_.index);
  }

  void start(const Clock& clock) {
    if (!queues_ || !device_.is_gpu()) return run_on_host(clock);
    const Stream stream = context_.stream();
    if (uploads_) {
      upload_ = transfer(host_inputs_, inputs_, uploads_.get());
      cuda::wait_for(device_.index, stream, uploads_.get());
    }
    compute_[0] = cuda::mark_time(device_.index, stream);
    enqueue_.emplace(Interval{.start = clock.now()});
    context_.enqueue(inputs_, outputs_);
    enqueue_->end = clock.now();
    compute_[1] = cuda::mark_time(device_.index, stream);
    if (downloads_) {
      cuda::wait_for(device_.index, downloads_.get(), stream);
      download_ = transfer(outputs_, host_outputs_, downloads_.get());
    }
  }

  /// Waits for the call that is under way, if there is one.
  std::optional<CallTimes> finish(const Clock& clock) {
    const std::optional<Interval> enqueue = std::exchange(enqueue_, std::nullopt);
    if (!enqueue) return std::nullopt;
    const auto read = [&](const Marks& marks, Interval otherwise) {
      return marks[0] ? Interval{clock.at(marks[0]), clock.at(marks[1])} : otherwise;
    };
    const Interval compute = read(compute_, *enqueue);
    return CallTimes{*enqueue, read(upload_, {compute.start, compute.start}), compute,
                     read(download_, {compute.end, compute.end})};
  }

 private:
  using Marks = std::array<Mark, 2>;

  void run_on_host(const Clock& clock) {
    enqueue_.emplace(Interval{.start = clock.now()});
    if (queues_) {
      context_.enqueue(inputs_, outputs_);
    } else {
      context_.run(inputs_);
    }
    enqueue_->end = clock.now();
  }

  Marks transfer(const Arrays& from, const Arrays& to, Stream stream) const {
    Mark start = cuda::mark_time(device_.index, stream);
    for (const auto& [name, array] : from) queue_copy(array, to.at(name), device_, stream);
    return {std::move(start), cuda::mark_time(device_.index, stream)};
  }

  Context& context_;
  Device device_;
  bool queues_;
  Arrays inputs_, outputs_, host_inputs_, host_outputs_;
  std::shared_ptr<void> uploads_, downloads_;
  std::optional<Interval> enqueue_;
  Marks upload_, compute_, download_;
};

}  // namespace

Trace trace_calls(const Engine& engine, const Arrays& inputs, const TraceOptions& options) {
  constexpr int most_contexts = 256;
  require(options.contexts >= 1 && options.contexts <= most_contexts, "a trace takes 1 to {} contexts, not {}",
          most_contexts, options.contexts);
  std::vector<Context> contexts;
  for (int i = 0; i < options.contexts; ++i) contexts.push_back(engine.context());
  // Without transfers a context's two calls share their buffers, which spares it the change of addresses.
  std::deque<Slot> slots;
  for (Context& context : contexts) slots.emplace_back(engine, context, inputs, options.transfers);
  for (size_t i = 0; i < contexts.size() && engine.device().is_gpu(); ++i)
    slots.push_back(options.transfers ? Slot(engine, contexts[i], inputs, true) : slots[i]);

  Trace trace;
  const Clock clock(engine.device());
  const auto record = [&](Slot& slot) {
    const std::optional<CallTimes> times = slot.finish(clock);
    if (!times) return;
    if (times->enqueue.start < options.warm_up_ms) {
      ++trace.warm_up_calls;
    } else {
      trace.calls.push_back(*times);
    }
  };
  size_t turn = 0;
  for (size_t timed = 0;
       timed < std::max<size_t>(options.calls, 1) || clock.now() < options.warm_up_ms + options.duration_ms; ++turn) {
    Slot& slot = slots[turn % slots.size()];
    record(slot);
    if (clock.now() >= options.warm_up_ms) ++timed;
    slot.start(clock);
    std::this_thread::sleep_for(Milliseconds(options.idle_ms));
  }
  for (size_t i = 0; i < slots.size(); ++i) record(slots[(turn + i) % slots.size()]);
  for (Context& context : contexts) context.synchronize();
  return trace;
}

}  // namespace ingot
