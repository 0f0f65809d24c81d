#pragma once

#include "backend/cpu/jit/formula_assembler.hpp"

namespace ingot::cpu {

/// Writes a RowKernel that folds each row of a formula's values into one number.
class FoldAssembler : public FormulaAssembler {
 public:
  using FormulaAssembler::FormulaAssembler;

  Code write(int widest);

 private:
  void groups(int count);
  void last_lanes();
  void across_lanes();
  void start(const Vector& total);
  void fold(const Vector& total, const Vector& value);

  const Xbyak::Reg64 streams_ = rdi;
  const Xbyak::Reg64 rows_ = rdx;
  const Xbyak::Reg64 columns_ = rcx;
  const Xbyak::Reg64 spare_ = r11;
};

}  // namespace ingot::cpu
