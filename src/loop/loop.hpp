// The one form in which both backends see elementwise, movement and reduction ops, and the prologues and epilogues of
// convolutions and products.
#pragma once

#include <string>
#include <vector>

#include "ir/scalar.hpp"
#include "ir/tensor.hpp"

namespace ingot::loop {

/// `variable`, a symbol, runs over [0, extent). Variables start with an underscore, which a model's symbols never do.
struct Axis {
  Dim variable;
  Dim extent;
};

/// The place of an instruction in Loop::code, which stands for its scalar result.
using Id = size_t;

/// One step of scalar SSA. Results never have a half type: loads widen, and stores narrow.
struct Instruction {
  enum class Kind : std::uint8_t {
    literal,  ///< `literal`.
    index,    ///< `position`, converted to `dtype`.
    load,     ///< Element `position` of input `buffer`, or 0 if a guard is negative. `operands` are its `lookup`s.
    inside,   ///< Whether no guard is negative.
    apply,    ///< `fn` of `operands`.
    cast,     ///< operands[0], converted to `rounded_to` and then to `dtype`.
    lookup,   ///< Binds the symbol `variable` to the integer operands[0], for later positions and guards. Outside
              ///< [0, position) it binds 0 and, unless a guard is negative, reports an index out of range.
    product,  ///< In an epilogue: the convolution's or matrix product's own result at this place.
    reduce,   ///< `fn` of operands[0] over its phase's axes, from `literal`. Only later phases may use it.
  };

  Kind kind;
  DType dtype;
  std::vector<Id> operands = {};
  Fn fn = Fn::add;
  Tensor literal = {};
  Dim position = {};
  Shape guards = {};  ///< An instruction whose position or guards use a lookup's variable has it among its operands.
  size_t buffer = 0;
  Dim variable = {};
  DType rounded_to = DType::f32;
  bool approximate = false;  ///< An error near 1e-6 will do: see rounding.hpp.
};

struct Store {
  Id value;
  Dim position;  ///< In the step's one output.
};

/// Runs `code` at every point of `axes` (once, if there are none), and then stores.
/// It may use its own results, those of earlier phases without axes, and earlier reductions.
struct Phase {
  std::vector<Axis> axes;
  std::vector<Id> code;
  std::optional<Store> store;
};

/// Runs the phases in order at every point of `axes`. The points are independent of each other.
/// An elementwise loop is one phase without axes; a reduction or a pool adds one with axes before it; softmax has
/// three.
struct Loop {
  std::vector<Axis> axes;
  std::vector<Instruction> code;
  std::vector<Phase> phases;
};

/// Whether the position of instruction `id`, or of any that it reads, depends on `variable`.
bool varies_with(const Loop& loop, Id id, const Dim& variable);

/// Rewrites every size, position and guard. Guards that can no longer be negative are dropped.
Loop transformed(Loop loop, const std::function<Dim(const Dim&)>& rewrite);

/// Drops axes of extent 1, and joins neighbours that every position walks as one axis. The last `keep_last` axes of
/// Loop::axes stay as they are.
Loop merge_axes(Loop loop, size_t keep_last = 0);

/// The loop for known sizes, with its axes merged: only loop variables remain in it.
Loop specialized(const Loop& loop, const Bindings& bindings);

}  // namespace ingot::loop
