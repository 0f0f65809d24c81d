#pragma once

#include <map>

#include "backend/cpu/tiles/program.hpp"

namespace ingot::cpu {

/// Appends ops to a TileProgram. It works out the span and the variables of each, and turns the parts of positions and
/// guards that are not affine into int64 arithmetic.
class Emitter {
 public:
  /// `axes` are the loop's own, and match `program.axes`.
  Emitter(TileProgram& program, std::span<const loop::Axis> axes);

  void begin_phase(std::span<const loop::Axis> axes, std::vector<TileAxis> tile_axes);

  Register literal(Tensor value);
  Register index(const Dim& value);
  Register inside(const Shape& guards);
  /// `fill`, a scalar of the buffer's type, stands in where a guard is negative.
  Register load(size_t buffer, const Dim& position, const Shape& guards, const Tensor& fill);
  Register apply(Fn fn, std::vector<Register> operands);
  Register cast(Register value, DType to);
  /// Nothing if an operand varies along the lanes against what the formula takes.
  std::optional<Register> formula(const TileFormula& formula, DType dtype, std::span<const Register> registers);
  /// Also binds `variable` to the result.
  Register lookup(Register value, const Dim& variable, int64_t limit, const Shape& guards);
  /// `value` at every point of the current tile, computed anew for each tile.
  Register fresh_copy(Register value);
  void fold(Fn fn, const Tensor& identity, Register value, Register totals);
  void watch_half_range(Register value);
  void store(Register value, const Dim& position);

 private:
  /// An index as an affine part and the rest.
  struct Parts {
    Affine affine;
    std::optional<Register> rest;
  };

  Register emit(TileOp op);
  Register guarded_load(TileOp load, const Shape& guards);
  Register spread(Register value, Span span);
  std::optional<Register> gathered_rows(Register value);
  std::vector<Register> aligned(std::vector<Register> operands);
  Register number(int64_t value) { return literal(Tensor::of<int64_t>({}, {value})); }
  Register atom_value(const AtomPtr& atom);
  Parts split(const Dim& index);
  void cover_tile(TileOp& op) const;

  TileProgram* program_;
  std::map<std::string, TileAxis> axes_;  ///< By the name of the variable.
  std::map<std::string, TileAxis> loop_axes_;
  std::map<std::string, Register> lookups_;
  // What the current phase has computed already.
  std::map<std::string, Register> indices_;
  std::map<std::pair<Register, Span>, Register> spreads_;
};

}  // namespace ingot::cpu
