// Elementwise loops as generated code.
#pragma once

#include "backend/cpu/jit/row_kernel.hpp"
#include "backend/cpu/kernel.hpp"
#include "loop/loop.hpp"

namespace ingot::cpu {

/// Where a stream lies, in bytes: at `offset` plus each loop variable times its stride.
struct Access {
  enum class Of : std::uint8_t { input, product, output };
  Of of;
  size_t input = 0;
  Dim offset = {};
  Shape strides = {};
};

/// A loop whose last axis runs along the rows of a RowKernel.
struct RowLoop {
  RowKernel kernel;
  Shape extents;                 ///< At least one.
  std::vector<Access> accesses;  ///< One for each stream.
};

/// Nothing unless the loop has one phase, walks its last axis contiguously and computes what a Formula can.
std::optional<RowLoop> row_loop(const loop::Loop& loop, const StepFormat& format);

/// Runs a loop without a product. Nothing if its rows are too short to fill vectors.
std::optional<Launch> plan_row_loop(const RowLoop& loop, const std::string& source, const Bindings& bindings);

inline const std::byte* start_of(Access::Of of, size_t input, const Operands& operands) {
  return static_cast<const std::byte*>(of == Access::Of::input ? operands.inputs[input] : operands.output);
}

}  // namespace ingot::cpu
