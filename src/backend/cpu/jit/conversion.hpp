#pragma once

#include "backend/cpu/jit/row_kernel.hpp"
#include "ingot/precision.hpp"

namespace ingot::cpu {

/// Copies rows of floats to another float type, or of integers to another integer type.
class Conversion {
 public:
  /// Floats are also rounded to the digits of `math`. From int8 to uint8, 128 is added.
  Conversion(DType from, DType to, Precision math = Precision::fp32);

  /// Returns whether, in fp16 math, a finite number became infinite.
  bool operator()(Rows from, Rows to, std::int64_t rows, std::int64_t columns) const;

  DType from() const { return from_; }
  DType to() const { return to_; }
  bool changes_nothing() const { return changes_nothing_; }
  bool adds_128() const { return from_ == DType::i8 && to_ == DType::u8; }

 private:
  DType from_;
  DType to_;
  bool changes_nothing_;
  std::optional<RowKernel> kernel_;
  std::optional<RowKernel> four_bytes_at_once_;
};

}  // namespace ingot::cpu
