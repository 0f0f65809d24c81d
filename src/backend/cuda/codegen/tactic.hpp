// What code generation takes and gives. None of it needs a GPU.
#pragma once

#include <functional>

#include "ingot/precision.hpp"
#include "ir/graph.hpp"

namespace ingot::cuda {

struct Target {
  int architecture = 0;
  int multiprocessors = 0;
};

/// One of the buffers that a step's kernels see, by number: its inputs, its output, then the tactic's extras.
struct Slot {
  DType dtype;               ///< As stored.
  bool is_constant = false;  ///< No kernel ever writes it.
  bool is_narrowed = false;  ///< Stored in 16 bits in place of the model's float32.
  // Extras have none of these.
  size_t buffer = 0;   ///< Its number in the schedule.
  size_t readers = 0;  ///< How often it is an input of a step or an output of the model.
  Tensor constant = {};

  /// Whether a store must report an overflow.
  bool checks_range() const { return is_narrowed && dtype == DType::f16; }
};

/// The kernel of a group belongs to its last step, and also uses the slots of those before.
struct SlotRef {
  size_t slot = 0;
  size_t steps_back = 0;

  bool operator==(const SlotRef&) const = default;
};

/// One step, as its kernels meet it.
struct Problem {
  Region body;
  std::vector<Slot> slots;           ///< The inputs and the output.
  Precision math = Precision::fp32;  ///< What the float32 factors of its product are rounded to.
  Target target;

  size_t output_slot() const { return slots.size() - 1; }
};

/// The step's inputs, for a packing. Those that are not constants are empty.
Tensors constants_of(const Problem& problem);

/// A descriptor for the copy engine. All lists have the innermost axis first.
struct TensorMapSpec {
  SlotRef slot;
  DType element = DType::f16;  ///< float32 is rounded to TF32.
  Shape sizes;
  int64_t box_elements = 0;  ///< Along the innermost axis.
  int64_t box_rows = 0;
  /// Unless the tensor is dense: where it starts, and the distances along all axes but the innermost, in elements.
  Dim offset = 0;
  Shape pitches = {};
  /// For a window: how far the corner of each window may lie outside the image, and the steps between them.
  Shape lower_corner = {};
  Shape upper_corner = {};
  Ints strides = {};
};

/// One launch. The kernel is called `entry`, and its one argument holds the maps, the buffers, a Status and the sizes.
struct Kernel {
  std::string source;
  std::vector<TensorMapSpec> maps = {};
  std::vector<SlotRef> slots = {};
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

  std::vector<SlotRef> slots_used() const;
};

/// One for a step, or one for each step of a group.
using Tactics = std::vector<Tactic>;

/// Tactics that are written only if they are needed.
struct Candidate {
  std::string name;
  std::function<Tactics()> write;
};

/// The tactics worth timing at these sizes. The first is the plainest, and the others are checked against it.
std::vector<Candidate> candidates_for(const Problem& problem, const Bindings& profile);

/// Whether a convolution or product runs as a matrix kernel, rather than as a loop.
bool runs_as_gemm(const Node& anchor);
bool runs_as_gemm(const Problem& problem);

constexpr int64_t stem_channels = 4;
/// Whether it is a 2D convolution over no more channels than that. Its kernel computes each input pixel only once.
bool is_stem(const Node& anchor);

}  // namespace ingot::cuda
