#include "ingot/context.hpp"

#include <mutex>

#include "backend/cuda/device.hpp"
#include "base/coded.hpp"
#include "flow/memory.hpp"
#include "flow/program.hpp"
#include "ingot/stream.hpp"
#include "runtime/arguments.hpp"
#include "runtime/call_shapes.hpp"
#include "runtime/gpu_memory.hpp"
#include "runtime/other_ranks.hpp"
#include "runtime/ports.hpp"

namespace ingot {
namespace {

std::vector<void*> addresses_of(const std::vector<Array>& arrays) {
  std::vector<void*> addresses;
  for (const Array& array : arrays) addresses.push_back(array.data());
  return addresses;
}

/// A caller who queues ever new buffers and never synchronizes must not make the context hold them all.
constexpr size_t max_held_buffers = 256;

}  // namespace

class Context::State {
 public:
  explicit State(std::shared_ptr<const CompiledModel> compiled, std::shared_ptr<void> stream = nullptr)
      : compiled_(std::move(compiled)),
        device_(compiled_->device),
        stream_(device_.is_gpu() && !stream ? cuda::create_stream(device_.index) : std::move(stream)),
        executor_(compiled_->program->executor()),
        interpreter_(dynamic_cast<flow::Executor*>(executor_.get())),
        staged_inputs_(compiled_->inputs.size()),
        staged_outputs_(compiled_->outputs.size()) {}
  State(const State&) = delete;
  State& operator=(const State&) = delete;
  // The caller's stream may be gone by now, so this waits for the whole GPU.
  ~State() {
    if (busy_stream_ && device_.is_gpu()) cuda::drain(device_.index);
  }

  const CompiledModel& compiled() const { return *compiled_; }
  Stream stream() const { return stream_.get(); }

  /// This, or its twin for the ranks of these inputs.
  State& for_ranks(const Shapes& inputs) {
    const Model& model = model_for(compiled_->recipe, inputs);
    if (&model == &compiled_->recipe.model) return *this;
    const std::scoped_lock lock(mutex_);
    if (!other_ranks_.contains(&model))
      other_ranks_.emplace(&model, std::make_unique<State>(compiled_->other_rank(model), stream_));
    return *other_ranks_.at(&model);
  }

  State& for_ranks(const Arrays& inputs) {
    return compiled_->recipe.other_ranks.empty() ? *this : for_ranks(shapes_of(inputs));
  }

  void enqueue(const Arrays& named_inputs, const Arrays& named_outputs, Stream stream) {
    const std::scoped_lock lock(mutex_);
    if (compiled_->why_no_buffers) throw Error(*compiled_->why_no_buffers);
    const std::vector<Array> inputs = in_model_order("input", compiled_->inputs, named_inputs);
    const std::vector<Array> outputs = in_model_order("output", compiled_->outputs, named_outputs);
    const CallShapes& shapes = shapes_for(inputs);
    require_buffers(*compiled_, inputs, outputs, shapes);
    if (held_.size() > max_held_buffers + inputs.size() + outputs.size()) finish();
    continue_on(stream);
    launch(shapes, inputs, outputs, stream);

    if (!device_.is_gpu()) return;
    for (const Array& array : inputs) held_.insert_or_assign(array.data(), array);
    for (const Array& array : outputs) held_.insert_or_assign(array.data(), array);
  }

  void synchronize() {
    const std::scoped_lock lock(mutex_);
    finish();
    for (auto& [model, twin] : other_ranks_) twin->synchronize();
  }

  void reset_state() {
    const std::scoped_lock lock(mutex_);
    if (interpreter_) interpreter_->reset_state();
  }

  Arrays run(const Arrays& named_inputs) {
    const std::scoped_lock lock(mutex_);
    std::vector<Array> inputs = conform_inputs(compiled_->inputs, named_inputs);
    const CallShapes& shapes = shapes_for(inputs);
    const bool from_gpu =
        std::ranges::any_of(named_inputs, [](const auto& input) { return has_gpu_memory(input.second); });
    for (Array& input : inputs) {
      if (input.device().is_gpu() && input.device() != device_) input = input.to(Device::cpu());
    }

    const bool stays_on_gpu = from_gpu && device_.is_gpu();
    if (stays_on_gpu) cuda::wait_for(device_.index, stream(), nullptr);
    continue_on(stream());
    const std::vector<Array> results =
        interpreter_ ? interpret(shapes, inputs, stays_on_gpu) : run_kernels(shapes, inputs, stays_on_gpu);
    finish();

    Arrays named_results;
    for (size_t i = 0; i < results.size(); ++i) {
      const TensorInfo& output = compiled_->outputs[i];
      if (auto result = unpacked(output, results[i])) named_results.emplace(output.name, std::move(*result));
    }
    return named_results;
  }

 private:
  /// Most calls repeat the shapes of the one before, whose checks need not run again.
  const CallShapes& shapes_for(const std::vector<Array>& inputs) {
    if (!last_shapes_ || !std::ranges::equal(last_shapes_->inputs, inputs, {}, {}, &Array::shape)) {
      std::vector<Sizes> sizes;
      for (const Array& input : inputs) sizes.push_back(input.shape());
      last_shapes_ = resolve_shapes(*compiled_, std::move(sizes));
    }
    return *last_shapes_;
  }

  /// All calls share one arena, so a call on another stream waits for those before it.
  void continue_on(Stream stream) {
    if (device_.is_gpu() && busy_stream_ && *busy_stream_ != stream) {
      cuda::wait_for(device_.index, stream, *busy_stream_);
    }
    busy_stream_ = stream;
  }

  Array make_result(DType dtype, const Sizes& shape, bool on_gpu) {
    if (on_gpu) return allocate_result(dtype, shape, device_, stream_);
    const Tensor tensor = host_results_.allocate(dtype, shape);
    return {dtype, shape, tensor.data(), Device::cpu(), tensor.owner()};
  }

  std::vector<Array> run_kernels(const CallShapes& shapes, const std::vector<Array>& inputs, bool stays_on_gpu) {
    std::vector<Array> results;
    for (size_t i = 0; i < shapes.outputs.size(); ++i)
      results.push_back(make_result(compiled_->outputs[i].dtype, shapes.outputs[i], stays_on_gpu));
    if (device_.is_gpu()) {
      launch_with_staging(shapes, inputs, results);
    } else {
      launch(shapes, inputs, results, nullptr);
    }
    return results;
  }

  /// The interpreter copies a host input to the GPU only if a kernel reads it.
  std::vector<Array> interpret(const CallShapes& shapes, std::vector<Array>& inputs, bool stays_on_gpu) {
    std::vector<flow::Placed> placed;
    for (Array& input : inputs) {
      if (input.dtype() == DType::list) {
        placed.push_back({placed_list(input, device_)});
        continue;
      }
      if (input.device().is_gpu() && !is_in_place(input, device_)) input = input.to(Device::cpu());
      placed.push_back({Tensor(storage_of(input.dtype()), input.shape(), {input.data<char>(), input.bytes()}, nullptr),
                        input.device().is_gpu()});
    }
    std::vector<Array> results;
    for (const auto& [tensor, on_gpu] : interpreter_->run(placed, shapes.bindings, stream())) {
      if (tensor.dtype() == DType::list) {
        results.push_back(copy_of_item(tensor, stays_on_gpu));
        continue;
      }
      const DType dtype = compiled_->outputs[results.size()].dtype;
      const Array found(dtype, tensor.shape(), tensor.data(), on_gpu ? device_ : Device::cpu(), tensor.owner());
      const bool goes_to_gpu = stays_on_gpu && is_numeric(tensor.dtype());
      const bool is_copied = on_gpu || goes_to_gpu;
      results.push_back(is_copied ? make_result(dtype, tensor.shape(), goes_to_gpu) : found);
      if (is_copied) queue_copy(found, results.back(), device_, stream());
    }
    return results;
  }

  /// The numbers in a list lie on the engine's device, and may be the caller's inputs or the model's weights.
  Array copy_of_item(const Tensor& item, bool stays_on_gpu) {
    if (item.dtype() == DType::list) {
      std::vector<Array> items;
      for (const Tensor& inner : item.items()) items.push_back(copy_of_item(inner, stays_on_gpu));
      return Array::of_list(std::move(items));
    }
    if (item.dtype() == DType::string)
      return Array::of_strings(item.shape(), {item.strings().begin(), item.strings().end()});
    const Array copy = make_result(item.dtype(), item.shape(), stays_on_gpu);
    if (device_.is_gpu()) {
      queue_copy({item.dtype(), item.shape(), item.data(), device_}, copy, device_, stream());
    } else {
      std::ranges::copy(item.bytes(), copy.data<char>());
    }
    return copy;
  }

  void launch(const CallShapes& shapes, const std::vector<Array>& inputs, const std::vector<Array>& outputs,
              Stream stream) {
    const std::vector<void*> sources = addresses_of(inputs);
    const std::vector<void*> targets = addresses_of(outputs);
    executor_->enqueue({shapes.bindings, {sources.data(), sources.size()}, targets, stream});
  }

  /// Arrays that the kernels cannot use where they lie go through the staging buffers.
  void launch_with_staging(const CallShapes& shapes, const std::vector<Array>& inputs,
                           const std::vector<Array>& results) {
    const auto staged = [&](std::vector<Array> arrays, std::vector<StagingBuffer>& buffers) {
      for (size_t i = 0; i < arrays.size(); ++i) {
        if (!is_in_place(arrays[i], device_))
          arrays[i] = buffers[i].view(arrays[i].dtype(), arrays[i].shape(), device_);
      }
      return arrays;
    };
    const std::vector<Array> sources = staged(inputs, staged_inputs_);
    const std::vector<Array> targets = staged(results, staged_outputs_);
    for (size_t i = 0; i < inputs.size(); ++i) {
      if (sources[i].data() != inputs[i].data()) staged_inputs_[i].upload(inputs[i], sources[i], stream());
    }
    launch(shapes, sources, targets, stream());
    for (size_t i = 0; i < results.size(); ++i) {
      if (targets[i].data() != results[i].data()) staged_outputs_[i].download(targets[i], results[i], stream());
    }
  }

  void finish() {
    const auto released = std::exchange(held_, {});
    if (const auto stream = std::exchange(busy_stream_, std::nullopt)) executor_->synchronize(*stream);
  }

  std::shared_ptr<const CompiledModel> compiled_;
  Device device_;
  std::shared_ptr<void> stream_;
  std::unique_ptr<Executor> executor_;
  flow::Executor* interpreter_;  ///< The same, if the model holds more than kernels.
  std::vector<StagingBuffer> staged_inputs_;
  std::vector<StagingBuffer> staged_outputs_;
  flow::HostBlocks host_results_;

  std::mutex mutex_;
  std::optional<CallShapes> last_shapes_;
  std::optional<Stream> busy_stream_;  ///< Where the last call went, until it is known to be finished.
  std::map<const void*, Array> held_;  ///< The buffers of the queued calls.
  std::map<const Model*, std::unique_ptr<State>> other_ranks_;
};

Context::Context(std::shared_ptr<const CompiledModel> compiled)
    : state_(std::make_unique<State>(std::move(compiled))) {}
Context::Context(Context&& other) noexcept = default;
Context& Context::operator=(Context&& other) noexcept = default;
Context::~Context() = default;

Shapes Context::output_shapes(const Shapes& input_shapes) const {
  const CompiledModel& compiled = state_->for_ranks(input_shapes).compiled();
  if (compiled.why_no_buffers) throw Error(*compiled.why_no_buffers);
  const CallShapes call = resolve_shapes(compiled, in_model_order("input", compiled.inputs, input_shapes));
  Shapes shapes;
  for (size_t i = 0; i < call.outputs.size(); ++i) shapes[compiled.outputs[i].name] = call.outputs[i];
  return shapes;
}

void Context::enqueue(const Arrays& inputs, const Arrays& outputs, std::optional<Stream> stream) {
  state_->for_ranks(inputs).enqueue(inputs, outputs, stream.value_or(state_->stream()));
}

void Context::enqueue_within(const Arrays& inputs, const Arrays& outputs, Stream stream) {
  const Device device = state_->compiled().device;
  order_streams(device, stream, state_->stream());
  enqueue(inputs, outputs);
  order_streams(device, state_->stream(), stream);
}

void Context::synchronize() { state_->synchronize(); }

Arrays Context::run(const Arrays& inputs) { return state_->for_ranks(inputs).run(inputs); }

void Context::reset_state() { state_->reset_state(); }

Stream Context::stream() const { return state_->stream(); }

}  // namespace ingot
