#pragma once

#include <algorithm>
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

/// Four bits of exponent and three of fraction, with no infinities. Rounds to nearest even, and saturates.
struct Float8 {
  static constexpr float largest = 448;
  std::uint8_t bits = 0;

  Float8() = default;
  explicit Float8(float value) {
    const auto wide = std::bit_cast<std::uint32_t>(value);
    const std::uint32_t size = wide & 0x7fffffffU;
    const std::uint32_t held = std::min(size, std::bit_cast<std::uint32_t>(largest));
    // Adding 2^14 leaves a count of the subnormal step, 2^-9, in the low bits.
    const std::uint32_t subnormal = std::bit_cast<std::uint32_t>(std::bit_cast<float>(held) + 0x1p14F) & 0xfU;
    const std::uint32_t normal = (held - (120U << 23U) + 0x7ffffU + ((held >> 20U) & 1U)) >> 20U;
    const std::uint32_t code = size > 0x7f800000U ? 0x7fU : held < (121U << 23U) ? subnormal : normal;
    bits = static_cast<std::uint8_t>(code | ((wide >> 24U) & 0x80U));
  }
  explicit operator float() const {
    const std::uint32_t code = bits & 0x7fU;
    const std::uint32_t subnormal = std::bit_cast<std::uint32_t>(static_cast<float>(code) * 0x1p-9F);
    const std::uint32_t size = code == 0x7fU ? 0x7fc00000U : code < 8 ? subnormal : (code << 20U) + (120U << 23U);
    return std::bit_cast<float>(size | (std::uint32_t{bits} & 0x80U) << 24U);
  }
};

/// The floats narrower than float32 are for storage only: arithmetic on them happens in float32.
constexpr bool is_half(DType dtype) { return dtype >= DType::f8e4m3 && dtype <= DType::bf16; }

template <class T>
constexpr bool is_half_type = std::is_same_v<T, Float16> || std::is_same_v<T, BFloat16> || std::is_same_v<T, Float8>;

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
    case DType::f8e4m3: return visit.template operator()<Float8>();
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
