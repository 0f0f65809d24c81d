// An engine's steps as one graph, across its segments, loops and branches.
#pragma once

#include <unordered_map>

#include "inspect/work.hpp"
#include "runtime/compiled_model.hpp"

namespace ingot::inspection {

/// A program of kernels among the steps.
struct Part {
  const KernelProgram* program;
  size_t first_step;
  Bindings typical;  ///< Its keys are the symbols that the part depends on.
};

/// All that holds at any sizes.
struct Anatomy {
  /// `compiled` outlives it.
  explicit Anatomy(const CompiledModel& compiled);

  std::vector<StepDetail> steps;                   ///< In the order of Program::steps.
  std::vector<std::optional<KernelStep>> kernels;  ///< For each step, unless it is interpreted.
  std::vector<Part> parts;
  std::unordered_map<const void*, size_t> numbers;  ///< Of the steps, by the address that a StepRecorder is given.
};

/// The sizes at which each program was seen to run.
using SeenSizes = std::unordered_map<const KernelProgram*, Bindings>;

/// `sizes` has the symbols of the model's inputs, and `seen` serves the parts that depend on others too.
Inspection at_sizes(const Engine& engine, const Anatomy& anatomy, Shapes shapes, const Bindings& sizes,
                    const SeenSizes& seen = {});

/// Out of a node's source.
LayerName layer_name(const std::string& source);

}  // namespace ingot::inspection
