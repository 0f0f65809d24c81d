// Slow to compile: include it only where code is generated.
#pragma once

#include <xbyak/xbyak.h>

#include <vector>

#include "backend/cpu/jit/code.hpp"
#include "backend/cpu/processor.hpp"
#include "base/dtype.hpp"

namespace ingot::cpu {

/// Writes one function for AVX2 or AVX-512, whose vectors hold 32-bit lanes.
class Assembler : public Xbyak::CodeGenerator {
 public:
  Assembler();

  /// Leaves the function, and makes it executable.
  Code finish();

 protected:
  using Vector = Xbyak::Ymm;
  using Place = Xbyak::RegExp;

  /// How many lanes of a vector are in use, if not all.
  struct Part {
    Xbyak::Reg64 count;  ///< AVX2 moves narrow elements one by one.
    Vector mask;         ///< For AVX2. AVX-512 has it in k1.
  };

  Vector vector(int index) const { return wide ? Vector(Xbyak::Zmm(index)) : Vector(index); }
  /// Makes a register free to use until `finish`.
  void preserve(const Xbyak::Reg64& reg);
  void clear(const Vector& to) { vxorps(to, to, to); }

  /// A NaN in either stays. `spare` is overwritten.
  void keep_larger_or_nan(const Vector& largest, const Vector& other, const Vector& spare) {
    keep_extreme_or_nan(true, largest, other, spare);
  }
  void keep_extreme_or_nan(bool larger, const Vector& extreme, const Vector& other, const Vector& spare);

  /// Fills the mask of `part` from its count. `spare` is overwritten.
  void prepare(const Part& part, const Xbyak::Reg64& spare);
  /// Integers are extended to 32 bits and float16 becomes float32. Other narrow floats keep their bits.
  void load(const Vector& to, const Place& from, DType dtype, const Part* part = nullptr);
  /// The same, with one element in every lane.
  void load_repeated(const Vector& to, const Place& from, DType dtype);
  /// The inverse of `load`, which drops the upper bits of integers. It overwrites `from` and `spare`.
  void store(const Place& to, const Vector& from, DType dtype, const Vector& spare, const Part* part = nullptr);
  /// The register that holds `bytes` for each lane of `whole`.
  Xbyak::Xmm narrowed(const Vector& whole, size_t bytes) const;

  const bool wide = processor().vectors == InstructionSet::avx512;
  const int lanes = processor().lanes();
  const int vector_bytes = 4 * lanes;

 private:
  void widen(const Xbyak::Xmm& to, const Xbyak::Operand& from, DType dtype);
  void store_with_avx512(const Xbyak::Address& to, const Vector& from, DType dtype);
  template <class Move>
  void for_each_element(const Part& part, const Move& move);

  std::vector<Xbyak::Reg64> preserved_;
};

}  // namespace ingot::cpu
