// What code generation takes and gives. None of it needs a GPU.
#pragma once

#include <functional>

#include "ir/graph.hpp"

namespace ingot::cuda {

struct Target {
  int architecture = 0;
  int multiprocessors = 0;
};

/// How a step multiplies matrices of float32.
enum class Math : std::uint8_t { fp32, tf32, fp16 };

/// One of the buffers that a step's kernels see, by number: its inputs, its output, then the tactic's extras.
struct Slot {
  DType dtype;               ///< As stored.
  bool is_constant = false;  ///< No kernel ever writes it.
  bool is_narrowed = false;  ///< float16 in place of the model's float32, so an overflow must be reported.
};

/// One step, as its kernels meet it.
struct Problem {
  Region body;
  std::vector<Slot> slots;  ///< The inputs and the output.
  Math math = Math::fp32;
  Target target;

  size_t output_slot() const { return slots.size() - 1; }
};

/// A descriptor for the copy engine over a dense tensor. All lists have the innermost axis first.
struct TensorMapSpec {
  size_t slot = 0;
  Math math = Math::fp16;
  Shape sizes;
  int64_t box_elements = 0;  ///< Along the innermost axis.
  int64_t box_rows = 0;
  /// For a window: how far the corner of each window may lie outside the image, and the steps between them.
  Shape lower_corner = {};
  Shape upper_corner = {};
  Ints strides = {};
};

/// One launch. The kernel is called `entry`, and its one argument holds the maps, the buffers, a Status and the sizes.
struct Kernel {
  std::string source;
  std::vector<TensorMapSpec> maps = {};
  std::vector<size_t> slots = {};
  Shape sizes = {};
  Dim blocks = {};  ///< With none, the launch is skipped.
  int64_t threads = 0;
  int64_t shared_bytes = 0;
};

/// A buffer that only a tactic needs.
struct Extra {
  Type type;
  /// If set, it is a constant: this graph of the step's inputs, evaluated once. Otherwise it is scratch memory.
  Region packing = nullptr;
};

/// One way to run a step, at any size.
struct Tactic {
  std::vector<Kernel> kernels;
  std::vector<Extra> extras = {};
};

/// A tactic that is written only if it is needed.
struct Candidate {
  std::string name;
  std::function<Tactic()> write;
};

/// The tactics worth timing at these sizes. The first is the plainest, and the others are checked against it.
std::vector<Candidate> candidates_for(const Problem& problem, const Bindings& profile);

/// Whether a convolution or product runs as a matrix kernel, rather than as a loop.
bool runs_as_gemm(const Node& anchor);

}  // namespace ingot::cuda
