#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "ingot/export.hpp"

namespace ingot {

/// An element type. A boolean is one byte, 0 or 1.
enum class DType : std::uint8_t { boolean, i8, u8, i16, u16, i32, u32, i64, u64, f16, bf16, f32, f64 };

/// NumPy's name for the type, such as "float32".
INGOT_API std::string_view name_of(DType dtype);

/// Bytes per element.
INGOT_API std::size_t size_of(DType dtype);

constexpr bool is_float(DType dtype) { return dtype >= DType::f16 && dtype <= DType::f64; }
constexpr bool is_integer(DType dtype) { return dtype >= DType::i8 && dtype <= DType::u64; }

}  // namespace ingot
