#include "flow/interpreter.hpp"

#include <algorithm>
#include <unordered_map>

#include "backend/common/step_recorder.hpp"
#include "backend/cuda/device.hpp"
#include "flow/memory.hpp"
#include "ingot/deadline.hpp"
#include "ir/evaluate.hpp"
#include "ops/effects.hpp"
#include "ops/lists.hpp"
#include "ops/movement.hpp"
#include "ops/regions.hpp"
#include "ops/sources.hpp"

namespace ingot::flow {
namespace {

using Cells = std::vector<CellPtr>;

/// What one executor keeps for one segment.
struct SegmentRunner {
  std::unique_ptr<ingot::Executor> executor;
  Bindings sizes;
  std::vector<Ints> result_shapes = {};  ///< At `sizes`.
  bool is_unchecked = false;             ///< It has run since its faults were last read.
};

class Interpreter final : public Executor {
 public:
  Interpreter(const Graph& graph, const Block& block, std::optional<int> gpu)
      : graph_(graph), block_(block), device_(gpu) {
    if (gpu) memory_.emplace(*gpu);
    for_each_action(block, [&](const Action& action) {
      if (action.segment) runners_.push_back({action.segment->program->executor(), action.segment->typical});
    });
  }

  std::vector<Placed> run(std::span<const Placed> inputs, const Bindings& bindings, void* stream) override {
    std::vector<Placed> results;
    for (CellPtr& cell : call(inputs, bindings, stream)) {
      // Dropping the cell first lets a result that nothing else shares leave without a copy.
      const Placed result{cell->any(), !cell->host};
      cell.reset();
      results.push_back(result.on_gpu ? result : Placed{detached(result.tensor)});
    }
    return results;
  }

  void enqueue(const Call& given) override {
    std::vector<Placed> inputs;
    for (const Value& parameter : graph_.parameters()) {
      Ints shape = evaluate(parameter.shape(), given.bindings);
      const std::string_view bytes(static_cast<const char*>(given.inputs[inputs.size()]),
                                   element_count(shape) * size_of(parameter.dtype()));
      inputs.push_back({Tensor(parameter.dtype(), std::move(shape), bytes, nullptr), device_.has_value()});
    }
    const Cells results = call(inputs, given.bindings, given.stream);
    for (size_t i = 0; i < results.size(); ++i) {
      const Tensor& result = results[i]->gpu ? *results[i]->gpu : *results[i]->host;
      (memory_ ? *memory_ : host_memory()).copy(given.outputs[i], result.data(), result.bytes().size());
    }
  }

  void synchronize(void* stream) override {
    if (!device_) return;
    cuda::synchronize(*device_, stream);
    // Later segments may have failed only because of the first, and all are cleared for the next call.
    std::exception_ptr first;
    for (SegmentRunner* runner : std::exchange(unchecked_, {})) {
      runner->is_unchecked = false;
      try {
        runner->executor->synchronize(stream);
      } catch (const Error&) {
        if (!first) first = std::current_exception();
      }
    }
    if (first) std::rethrow_exception(first);
  }

  void reset_state() override { state_.clear(); }

 private:
  Cells call(std::span<const Placed> inputs, const Bindings& bindings, void* stream) {
    stream_ = stream;
    recorder_ = StepRecorder::current();
    if (memory_) memory_->use_stream(stream);
    for (const auto& [name, value] : bindings) bindings_[name] = value;
    written_.clear();
    Cells arguments;
    for (const Placed& input : inputs) arguments.push_back(make_cell(input));
    try {
      Cells results = run_block(block_, std::move(arguments));
      if (!written_.empty()) synchronize(stream);  // A call that fails leaves the state as it was.
      for (auto& [key, cell] : written_) state_[key] = std::move(cell);
      return results;
    } catch (...) {
      synchronize(stream);  // Kernels may still read the inputs, and a fault of theirs came first.
      throw;
    }
  }

  const Tensor& on_host(Cell& cell) {
    if (cell.host) return *cell.host;
    Tensor copy(cell.gpu->dtype(), cell.gpu->shape());
    memory_->copy(copy.data(), cell.gpu->data(), copy.bytes().size());
    synchronize(stream_);
    return cell.host.emplace(std::move(copy));
  }

  const Tensor& on_gpu(Cell& cell) { return cell.gpu ? *cell.gpu : cell.gpu.emplace(memory_->copy_of(*cell.host)); }

  Cells run_block(const Block& block, Cells cells) {
    cells.resize(block.cell_count);
    for (const Action& action : block.actions) {
      Cells operands;
      operands.reserve(action.inputs.size());
      for (const size_t cell : action.inputs) operands.push_back(cells[cell]);
      for (const size_t cell : action.last_reads) cells[cell].reset();
      const TimedStep timed(recorder_ && is_interpreted_step(action) ? recorder_ : nullptr, action.node, bindings_);
      Cells results = located(action.node->source, [&] { return perform(action, std::move(operands)); });
      timed.finish();
      bind(action, results);
      for (size_t i = 0; i < action.outputs.size(); ++i) cells[action.outputs[i]] = std::move(results[i]);
    }
    Cells results;
    results.reserve(block.results.size());
    for (const size_t cell : block.results) results.push_back(cells[cell]);
    return results;
  }

  void bind(const Action& action, const Cells& results) {
    for (size_t i = 0; !action.defines.empty() && i < action.outputs.size(); ++i) {
      bind_defined(action.defines, action.node->types[i], results[i]->any().shape(), bindings_);
    }
  }

  Cells perform(const Action& action, Cells operands) {
    const Op& op = action.node->op;
    if (action.segment) return run_segment(action, operands);
    if (op.is<While>()) return run_loop(action, std::move(operands));
    if (op.is<After>()) return {operands.front()};
    if (op.is<If>()) {
      const bool truth = *on_host(*operands.front()).data<bool>();
      operands.erase(operands.begin());
      return run_block(action.regions[truth ? 0 : 1], std::move(operands));
    }
    if (const auto* constant = op.as<Constant>()) {
      CellPtr& cell = constants_[action.node];
      return {cell ? cell : cell = make_cell({constant->tensor})};
    }
    if (const auto* reshape = op.as<Reshape>()) {
      auto view = std::make_shared<Cell>(*operands.front());
      for (auto* tensor : {&view->host, &view->gpu}) {
        if (*tensor) *tensor = (*tensor)->reshaped(evaluate(reshape->shape, bindings_));
      }
      return {view};
    }
    if (const auto* read = op.as<ReadState>())
      return {state_.contains(read->key) ? state_[read->key] : operands.front()};
    if (const auto* write = op.as<WriteState>()) {
      const Cell& value = *operands.front();
      written_[write->key] =
          make_cell(value.host ? Placed{detached(*value.host)} : Placed{memory_->copy_of(*value.gpu), true});
      return {};
    }
    return evaluate_op(*action.node, std::move(operands));
  }

  Cells evaluate_op(const Node& node, Cells operands) {
    // The items of a list stay on the engine's device, and only their addresses pass through the host.
    const auto is_gpu_item = [&](DType dtype) { return memory_ && is_numeric(dtype); };
    Tensors inputs;
    for (const CellPtr& cell : operands) {
      const bool is_item = becomes_item(node.op, inputs.size());
      inputs.push_back(is_item && is_gpu_item(cell->any().dtype()) ? on_gpu(*cell) : on_host(*cell));
    }
    operands.clear();  // So that a list which is read for the last time can change in place.
    const bool gives_gpu_item =
        (node.op.is<GetItem>() || node.op.is<JoinList>()) && is_gpu_item(node.types.front().dtype);
    for (Tensor& result :
         node.op.evaluate({inputs, node.types, bindings_, gives_gpu_item ? &*memory_ : &host_memory()})) {
      operands.push_back(make_cell({std::move(result), gives_gpu_item}));
    }
    return operands;
  }

  Cells run_loop(const Action& action, Cells operands) {
    while (true) {
      Deadline::check();
      bind(action, operands);
      if (!*on_host(*run_block(action.regions[0], operands).front()).data<bool>()) return operands;
      Cells arguments = operands;
      std::fill_n(operands.begin(), action.outputs.size(), nullptr);
      std::ranges::move(run_block(action.regions[1], std::move(arguments)), operands.begin());
    }
  }

  Cells run_segment(const Action& action, const Cells& operands) {
    Deadline::check();
    const bool gpu = action.segment->on_gpu;
    SegmentRunner& runner = runners_[action.segment->number];
    for (auto& [name, value] : runner.sizes) {
      if (const int64_t now = bindings_.at(name); std::exchange(value, now) != now) runner.result_shapes.clear();
    }
    const Types& types = action.node->types;
    while (runner.result_shapes.size() < types.size()) {
      runner.result_shapes.push_back(evaluate(types[runner.result_shapes.size()].shape, runner.sizes));
    }
    input_addresses_.clear();
    output_addresses_.clear();
    Cells results;
    results.reserve(types.size());
    for (const CellPtr& cell : operands) input_addresses_.push_back((gpu ? on_gpu(*cell) : on_host(*cell)).data());
    for (size_t i = 0; i < types.size(); ++i) {
      Tensor result = gpu ? memory_->allocate(types[i].dtype, runner.result_shapes[i])
                          : host_blocks_.allocate(types[i].dtype, runner.result_shapes[i]);
      output_addresses_.push_back(result.data());
      results.push_back(make_cell({std::move(result), gpu}));
    }
    runner.executor->enqueue({runner.sizes, input_addresses_, output_addresses_, stream_});
    if (gpu && !std::exchange(runner.is_unchecked, true)) unchecked_.push_back(&runner);
    return results;
  }

  const Graph& graph_;
  const Block& block_;
  std::optional<int> device_;
  std::optional<GpuMemory> memory_;
  HostBlocks host_blocks_;
  std::vector<const void*> input_addresses_;  ///< Of the segment in hand, as are the others.
  std::vector<void*> output_addresses_;
  std::vector<SegmentRunner> runners_;
  std::vector<SegmentRunner*> unchecked_;
  std::unordered_map<const Node*, CellPtr> constants_;
  std::map<std::string, CellPtr> state_;

  // Of the current call. Symbols have names of their own, so all regions share one set.
  void* stream_ = nullptr;
  StepRecorder* recorder_ = nullptr;
  Bindings bindings_;
  std::map<std::string, CellPtr> written_;
};

}  // namespace

std::unique_ptr<Executor> make_interpreter(const Graph& partitioned, const Block& block, std::optional<int> gpu) {
  return std::make_unique<Interpreter>(partitioned, block, gpu);
}

}  // namespace ingot::flow
