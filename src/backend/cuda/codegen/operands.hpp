#pragma once

#include "backend/cuda/codegen/tactic.hpp"
#include "ops/builder.hpp"

namespace ingot::cuda {

/// The slot of `value`, if it is an input of the step as it stands.
std::optional<size_t> input_slot(const Problem& problem, Value value);
/// Whether it follows from constants alone.
bool is_constant_input(const Problem& problem, Value value);

/// Where the rows of a tensor lie in a slot, each in whole aligned words of 16 bytes.
struct WordRows {
  size_t slot;
  Shape shape;
  Dim offset;
  Shape strides;  ///< Of all axes but the last, in elements.
};

/// Nothing, unless `value` is such a view of an input that is stored as `dtype`.
std::optional<WordRows> rows_in_place(const Problem& problem, Value value, DType dtype);

/// Collects a tactic's extra buffers, and the kernels that fill them. The methods that add one return its slot.
class Operands {
 public:
  using Arrange = std::function<Value(Builder&, Value)>;

  Operands(const Problem& problem, const Bindings& profile)
      : problem_(problem), profile_(profile), slots_(problem.slots) {}

  /// `arrange` of a value of the step's body, stored as `dtype`. If that is a constant, it is evaluated once.
  size_t arranged(Value value, DType dtype, const Arrange& arrange);
  size_t scratch(Type type) { return add_extra({std::move(type)}); }

  const std::vector<Slot>& slots() const { return slots_; }
  /// The tactic that runs `kernels` after those that fill the extras.
  Tactic finish(std::vector<Kernel> kernels = {}) &&;

 private:
  size_t add_extra(Extra extra);

  const Problem& problem_;
  const Bindings& profile_;
  std::vector<Slot> slots_;
  Tactic tactic_;
};

}  // namespace ingot::cuda
