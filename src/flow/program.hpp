// Runs graphs that hold more than kernels: compiled segments, with an interpreter between them.
#pragma once

#include "backend/common/program.hpp"

namespace ingot::flow {

/// `graph` is simplified. One of kernels alone goes straight to its backend; any other gives a flow::Executor.
std::unique_ptr<Program> compile(const Graph& graph, const CompileOptions& options, bool on_gpu);

/// A tensor in host memory, or on the engine's GPU at a multiple of 16 bytes.
struct Placed {
  Tensor tensor;
  bool on_gpu = false;
};

/// `enqueue` serves models whose outputs are numbers of sizes that the input shapes decide, and `run` serves any.
/// Both wait for the GPU wherever the host must know a value.
class Executor : public ingot::Executor {
 public:
  /// Results in host memory are the caller's own. Those on the GPU are ready in the order of `stream`, and are valid
  /// until the next call.
  virtual std::vector<Placed> run(std::span<const Placed> inputs, const Bindings& bindings, void* stream) = 0;
  /// The next call starts from the model's own values.
  virtual void reset_state() = 0;
};

/// Whether a call leaves something for the next one.
bool has_state(const Graph& graph);

}  // namespace ingot::flow
