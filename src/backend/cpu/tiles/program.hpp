// A loop, translated for the tile interpreter.
//
// Two of the loop's axes become the rows and the lanes of a tile, and each op computes its value for a whole tile with
// one call of a precompiled function. A value is stored densely, and only along the tile axes that it varies with. It
// is computed again only when a variable that it depends on has moved, which hoists whatever is invariant.
#pragma once

#include "backend/cpu/kernel.hpp"
#include "backend/cpu/tiles/formulas.hpp"
#include "backend/cpu/tiles/functions.hpp"
#include "loop/loop.hpp"

namespace ingot::cpu {

/// A set of tile axes.
using Span = unsigned;
constexpr Span along_rows = 1;
constexpr Span along_lanes = 2;

/// A set of loop variables: first the loop's, then those of the current phase.
using Variables = std::uint64_t;
constexpr size_t max_variables = 63;
/// Stands for the shape of the tile, on which every value depends.
constexpr Variables tile_shape_variable = Variables{1} << max_variables;

struct TileAxis {
  size_t variable;
  int64_t extent;
  int64_t step = 1;  ///< How much of it one tile covers.
  Span span = 0;     ///< Which tile axis it is, if any.

  int64_t tile_count() const { return (extent + step - 1) / step; }
};

inline int64_t tile_count(const std::vector<TileAxis>& axes) {
  int64_t count = 1;
  for (const TileAxis& axis : axes) count *= axis.tile_count();
  return count;
}

/// offset + the sum of stride * variable.
struct Affine {
  struct Term {
    size_t variable;
    int64_t stride;
  };
  int64_t offset = 0;
  std::vector<Term> terms = {};
  TileStrides strides = {};  ///< Those of the two variables that move within a tile.
};

/// The place of an op in TileProgram::ops, which stands for its value.
using Register = size_t;

struct TileOp {
  enum class Kind : std::uint8_t {
    literal,  ///< `literal`.
    ramp,     ///< `position`, as int64.
    load,     ///< Input `buffer`, or `literal` if there is none, at `position` + `offsets`.
    rows,     ///< Where each row of such a load starts, if they are contiguous. A formula reads them in place.
    spread,   ///< operands[0], repeated along more tile axes.
    apply,    ///< `function` of `operands`, which have this op's span.
    formula,  ///< `kernel` of `operands`.
    lookup,   ///< operands[0] where it lies in [0, limit), else 0. It fails there if operands[1] is true.
    watch,    ///< Fails where operands[0] is finite but too large for float16.
    fold,     ///< Folds into operands[0] either operands[1] or, where no guard is negative, input `buffer`.
    store,    ///< Writes operands[0] to the output at `position`.
  };

  Kind kind;
  DType dtype;
  std::vector<Register> operands = {};
  Span span = 0;
  Variables depends_on = tile_shape_variable;

  Tensor literal = {};
  Affine position = {};
  std::optional<size_t> buffer = {};
  int64_t limit = 0;

  // A load gives `fill` where a guard is negative or the mask is false. No guard moves along both tile axes.
  Tensor fill = {};
  std::vector<Affine> guards = {};
  std::optional<Register> mask = {};
  std::optional<Register> offsets = {};

  ArrayFunction function = nullptr;
  const RowKernel* kernel = nullptr;
  FoldFunction fold = nullptr;
  CopyFunction copy = nullptr;
  GatherFunction gather = nullptr;

  size_t element_bytes = 0;
  size_t storage = 0;                      ///< Where in a thread's scratch memory the value goes.
  std::optional<Register> stored_by = {};  ///< The store whose place in the output it may take instead.
};

/// Runs the ops [first, end) on each tile of `axes`.
struct TilePhase {
  std::vector<TileAxis> axes;
  Register first = 0;
  Register end = 0;
};

struct TileProgram {
  std::vector<TileAxis> axes;
  std::vector<TileOp> ops;
  std::vector<TilePhase> phases;
  size_t storage_bytes = 0;
  int threads = 1;
};

/// Translates a specialised loop with no `product` in it. The formulas outlive the result.
TileProgram translate(const loop::Loop& loop, const StepFormat& format, const TileFormulas& formulas);

/// Gives storage to each op whose value is needed, and disables the others.
void assign_storage(TileProgram& program);

size_t scratch_bytes(const TileProgram& program);

enum class Fault : std::uint8_t { none, bad_index, overflow };

Fault run(const TileProgram& program, const Operands& operands);

}  // namespace ingot::cpu
