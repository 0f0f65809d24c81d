#pragma once

#include "backend/cpu/kernel.hpp"
#include "loop/loop.hpp"

namespace ingot::cpu {

/// Whether it is the same at every point of a loop.
inline bool is_fixed(const Dim& position) {
  bool moves = false;
  position.for_each_symbol([&](const Atom& symbol) { moves |= symbol.text.starts_with('_'); });
  return !moves;
}

/// The gathers whose one index serves a whole loop, such as the turn of a recurrent layer. Taken out, they leave loads
/// that generated code can do.
class FixedLookups {
 public:
  /// Makes each such load read one more input, which `format` gains.
  FixedLookups(loop::Loop& loop, StepFormat& format, std::string source);

  /// Gives those inputs to a launch of the changed loop.
  Launch around(Launch launch, const Bindings& bindings) const;

 private:
  /// The new input is `input` from element `stride * index`, where the index is stored in another.
  struct Shifted {
    size_t input;
    Dim stride_bytes;
    size_t index_input;
    Dim index_position;
    DType index_dtype;
    Dim limit;
  };

  bool take_out(loop::Loop& loop, loop::Id lookup, StepFormat& format);

  std::vector<Shifted> shifted_;
  Dim points_ = 1;
  std::string source_;
};

}  // namespace ingot::cpu
