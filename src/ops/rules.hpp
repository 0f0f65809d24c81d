// Pieces that several shape rules share.
#pragma once

#include "ir/op.hpp"

namespace ingot {

inline void require_axis(int64_t axis, const Type& x) {
  require(axis >= 0 && axis < std::ssize(x.shape), "{} has no axis {}", x, axis);
}

inline void require_same_dtype(const Type& a, const Type& b) {
  require(a.dtype == b.dtype, "the operands {} and {} have different element types", a, b);
}

/// The element type of a convolution's or matrix product's result.
inline DType product_dtype(const Type& a, const Type& b, bool widens) {
  if (!widens) {
    require_same_dtype(a, b);
    return a.dtype;
  }
  if (a.dtype == DType::f8e4m3 && b.dtype == DType::f8e4m3) return DType::f32;
  require((a.dtype == DType::i8 || a.dtype == DType::u8) && b.dtype == DType::i8,
          "{} and {} are not the 8-bit operands of a widening product", a, b);
  return DType::i32;
}

inline void require_same_rank(const Type& a, const Type& b) {
  require(a.rank() == b.rank(), "the operands {} and {} have different ranks", a, b);
}

/// The size along one axis of operands that are each that size or a literal 1.
inline Dim joint_size(const Dim& a, const Dim& b, Checks& checks) {
  if (a == 1) return b;
  if (b != 1) checks.equal(a, b, "sizes {} and {} do not match");
  return b != 1 && b.is_constant() ? b : a;
}

}  // namespace ingot
