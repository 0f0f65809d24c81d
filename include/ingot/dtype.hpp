#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "ingot/export.hpp"

namespace ingot {

/// An element type.
enum class DType : std::uint8_t {
  boolean,  ///< One byte, 0 or 1.
  i8,
  u8,
  i16,
  u16,
  i32,
  u32,
  i64,
  u64,
  f8e4m3,  ///< float8_e4m3fn. Conversions to it saturate at 448.
  f16,
  bf16,
  f32,
  f64,
  string,  ///< A std::string_view of any bytes, in host memory. The array's owner keeps the bytes alive.
  list,    ///< A list of tensors. It occurs only inside models.
  // Coded types, which only a model's inputs and outputs have. Each element takes one byte, as in ml_dtypes.
  f8e4m3uz,
  f8e5m2,
  f8e5m2uz,
  f8e8m0,
  f4e2m1,
  i4,
  u4,
  i2,
  u2,
};

/// NumPy's name for the type, such as "float32".
INGOT_API std::string_view name_of(DType dtype);

/// Bytes per element.
INGOT_API std::size_t size_of(DType dtype);

/// Whether kernels compute with it: booleans count.
constexpr bool is_numeric(DType dtype) { return dtype <= DType::f64; }
constexpr bool is_coded(DType dtype) { return dtype > DType::list; }
constexpr bool is_float(DType dtype) { return dtype >= DType::f8e4m3 && dtype <= DType::f64; }
constexpr bool is_integer(DType dtype) { return dtype >= DType::i8 && dtype <= DType::u64; }

}  // namespace ingot
