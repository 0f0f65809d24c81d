// What the runtime sees of a backend.
#pragma once

#include <memory>
#include <set>
#include <span>
#include <string>

#include "base/progress.hpp"
#include "ingot/precision.hpp"
#include "ir/graph.hpp"

namespace ingot {

struct CompileOptions {
  Precision precision = Precision::fp32;
  std::set<std::string> wide_layers = {};  ///< The sources of the nodes that keep the range and digits of float32.
  std::vector<Bindings> profiles = {};     ///< The sizes to tune for. They never limit what runs.
  bool profiles_can_run = true;  ///< Otherwise they are guesses that may break a check, and only guide heuristics.
  int threads = 0;               ///< For the CPU; 0 means one for each core.
  int device = 0;                ///< The GPU's number.
  std::string_view saved_tuning = {};  ///< An earlier `Program::tuning()`. What does not apply is redone.
  Progress progress = {};
};

struct StepReport {
  std::string source;
  std::vector<std::string> ops;
  std::string tactic;  ///< What runs it, such as "onednn convolution" or "loop".
  Type result;         ///< As stored.
  bool on_gpu = false;
};

/// One call. The addresses are in the memory of the program's device, on a GPU at multiples of 16 bytes,
/// and each has room for its whole tensor.
struct Call {
  const Bindings& bindings;  ///< From `bind_shapes`, so the model's checks hold.
  std::span<const void* const> inputs;
  std::span<void* const> outputs;
  void* stream = nullptr;  ///< A CUstream.
};

/// Owns an arena and the plans for recent shapes. One thread uses it at a time, and orders calls that go to
/// different streams.
class Executor {
 public:
  virtual ~Executor() = default;
  /// The CPU finishes before it returns; a GPU only queues the work.
  virtual void enqueue(const Call& call) = 0;
  /// Waits for the stream, and throws what the queued calls ran into, such as a bad index.
  virtual void synchronize(void* stream) = 0;
};

/// A compiled graph with its weights in place. Immutable, shared between threads, and outlives its executors.
class Program {
 public:
  virtual ~Program() = default;
  virtual std::unique_ptr<Executor> executor() const = 0;
  virtual std::vector<StepReport> steps() const = 0;
  /// The size of the arena at these sizes.
  virtual size_t arena_bytes(const Bindings& bindings) const = 0;
  /// Kernels and tactics for this hardware, for the engine file. May be empty.
  virtual std::string tuning() const = 0;
};

}  // namespace ingot
