// Elementwise loops as generated code.
#pragma once

#include "backend/cpu/jit/row_kernel.hpp"
#include "backend/cpu/kernel.hpp"
#include "loop/loop.hpp"

namespace ingot::cpu {

/// Where a stream lies, in bytes: at `offset` plus each loop variable times its stride.
struct Access {
  enum class Of : std::uint8_t { input, product, output, pass, size, column };  // The last three are for RowPasses.
  Of of;
  size_t input = 0;  ///< Or which pass or size.
  Dim offset = {};
  Shape strides = {};
  Dim column_step = {};      ///< It may depend on whether some size is 1.
  int64_t assumed_step = 0;  ///< What the kernel takes that to be: 0, or one element.
};

/// `access` with the offset and strides of `position`, if that is affine in `axes` and may walk the last of
/// them contiguously, or not at all.
std::optional<Access> affine_access(Access access, const Dim& position, DType dtype, std::span<const loop::Axis> axes);

/// Whether the assumed steps are the true ones.
bool all_hold(std::span<const Access> accesses, const Bindings& bindings);

/// A loop whose last axis runs along the rows of a RowKernel.
struct RowLoop {
  Formula formula;
  RowKernel kernel;
  Shape extents;                 ///< At least one.
  std::vector<Access> accesses;  ///< One for each stream.
};

/// Nothing unless the loop has one phase, walks its last axis contiguously and computes what a Formula can.
/// A product is read as int32 or float32.
std::optional<RowLoop> row_loop(const loop::Loop& loop, const StepFormat& format);

/// Runs a loop without a product. Nothing if its rows are too short to fill vectors, or not contiguous at these sizes.
std::optional<Launch> plan_row_loop(const RowLoop& loop, const std::string& source, const Bindings& bindings);

inline const std::byte* start_of(Access::Of of, size_t input, const Operands& operands) {
  return static_cast<const std::byte*>(of == Access::Of::input ? operands.inputs[input] : operands.output);
}

}  // namespace ingot::cpu
