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
  f16,
  bf16,
  f32,
  f64,
  string,  ///< A std::string_view of any bytes, in host memory. The array's owner keeps the bytes alive.
  list,    ///< A list of tensors. It occurs only inside models.
};

/// NumPy's name for the type, such as "float32".
INGOT_API std::string_view name_of(DType dtype);

/// Bytes per element.
INGOT_API std::size_t size_of(DType dtype);

/// Whether kernels compute with it: booleans count.
constexpr bool is_numeric(DType dtype) { return dtype <= DType::f64; }
constexpr bool is_float(DType dtype) { return dtype >= DType::f16 && dtype <= DType::f64; }
constexpr bool is_integer(DType dtype) { return dtype >= DType::i8 && dtype <= DType::u64; }

}  // namespace ingot
