#pragma once

#include <bit>
#include <cstdint>
#include <optional>
#include <type_traits>

#include "base/error.hpp"
#include "ingot/dtype.hpp"

namespace ingot {

using Float16 = _Float16;

/// The upper half of a float32, rounded to nearest even.
struct BFloat16 {
  std::uint16_t bits = 0;

  BFloat16() = default;
  explicit BFloat16(float value) {
    const auto wide = std::bit_cast<std::uint32_t>(value);
    const bool is_nan = (wide & 0x7fffffffU) > 0x7f800000U;
    bits = static_cast<std::uint16_t>((is_nan ? wide | 0x400000U : wide + 0x7fffU + ((wide >> 16U) & 1U)) >> 16U);
  }
  explicit operator float() const { return std::bit_cast<float>(std::uint32_t{bits} << 16U); }
};

/// The half types are for storage only: arithmetic on them happens in float32.
constexpr bool is_half(DType dtype) { return dtype == DType::f16 || dtype == DType::bf16; }

template <class T>
constexpr bool is_half_type = std::is_same_v<T, Float16> || std::is_same_v<T, BFloat16>;

template <class T>
using ArithmeticType = std::conditional_t<is_half_type<T>, float, T>;

[[noreturn]] void refuse_non_numeric(DType dtype);

/// Calls `visit.operator()<T>()` with the C++ type of a numeric `dtype`.
template <class Visit>
constexpr decltype(auto) visit_dtype(DType dtype, Visit&& visit) {
  switch (dtype) {
    case DType::boolean: return visit.template operator()<bool>();
    case DType::i8: return visit.template operator()<std::int8_t>();
    case DType::u8: return visit.template operator()<std::uint8_t>();
    case DType::i16: return visit.template operator()<std::int16_t>();
    case DType::u16: return visit.template operator()<std::uint16_t>();
    case DType::i32: return visit.template operator()<std::int32_t>();
    case DType::u32: return visit.template operator()<std::uint32_t>();
    case DType::i64: return visit.template operator()<std::int64_t>();
    case DType::u64: return visit.template operator()<std::uint64_t>();
    case DType::f16: return visit.template operator()<Float16>();
    case DType::bf16: return visit.template operator()<BFloat16>();
    case DType::f32: return visit.template operator()<float>();
    case DType::f64: return visit.template operator()<double>();
    default: refuse_non_numeric(dtype);
  }
}

template <class T>
constexpr DType dtype_of = [] {
  auto dtype = DType::boolean;
  while (!visit_dtype(dtype, []<class U>() { return std::is_same_v<T, U>; })) {
    dtype = static_cast<DType>(static_cast<int>(dtype) + 1);
  }
  return dtype;
}();

template <>
inline constexpr DType dtype_of<std::string_view> = DType::string;

/// The inverse of `name_of`.
std::optional<DType> dtype_named(std::string_view name);

}  // namespace ingot

INGOT_FORMAT_AS(ingot::DType, ingot::name_of(value));
