// Element types, and how runs of them move between memory and registers.
#pragma once

#include "scalar_math.hpp"

namespace ingot {

// Storage only. They are defined here so that no toolkit header is needed where engines are built.
struct Half {
  unsigned short bits;
};
struct BFloat {
  unsigned short bits;
};
struct Float8 {
  unsigned char bits;
};

template <class A, class B>
constexpr bool is_same = false;
template <class A>
constexpr bool is_same<A, A> = true;
template <class T>
constexpr bool is_integer_byte = is_same<T, signed char> || is_same<T, unsigned char>;

template <class T>
T widen(T value) {
  return value;
}
inline float widen(BFloat value) { return __uint_as_float(unsigned(value.bits) << 16); }
inline float widen(Half value) {
  float wide;
  asm("cvt.f32.f16 %0, %1;" : "=f"(wide) : "h"(value.bits));
  return wide;
}
/// Its bits, moved into a float16, are a number 256 times too small.
inline float widen(Float8 value) {
  const unsigned size = value.bits & 0x7f;
  return 256 * widen(Half{static_cast<unsigned short>(size == 0x7f ? 0x7fff : (value.bits & 0x80) << 8 | size << 7)});
}

/// Both as Float8, the first in the low byte.
inline unsigned short float8_pair(float low, float high) {
#if __CUDA_ARCH__ >= 890
  unsigned short pair;
  asm("cvt.rn.satfinite.e4m3x2.f32 %0, %1, %2;" : "=h"(pair) : "f"(high), "f"(low));
  return pair;
#else
  const auto code = [](float value) {
    // Scaled so, a float32's exponent and subnormals line up with those of a Float8.
    const float held = fminf(fabsf(value), 448), step = __uint_as_float(__float_as_uint(held) & 0x7f800000);
    const float carrier = fmaxf(step, 0x1p-6f) * 0x1p20f;
    const unsigned size = __float_as_uint(__fmul_rn(__fsub_rn(__fadd_rn(held, carrier), carrier), 0x1p-120f)) >> 20;
    return (value != value ? 0x7f : size) | (__float_as_uint(value) >> 24 & 0x80);
  };
  return code(low) | code(high) << 8;
#endif
}

/// A float becomes an integer byte by rounding to nearest and saturating.
template <class T, class Wide>
T narrow(Wide value) {
  if constexpr (is_same<T, Half>) {
    Half half;
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(half.bits) : "f"(value));
    return half;
  } else if constexpr (is_same<T, BFloat>) {
    const unsigned bits = __float_as_uint(value);
    return {static_cast<unsigned short>((value != value ? bits | 0x400000 : bits + 0x7fff + (bits >> 16 & 1)) >> 16)};
  } else if constexpr (is_same<T, Float8>) {
    return {static_cast<unsigned char>(float8_pair(value, 0))};
  } else if constexpr (is_integer_byte<T> && is_same<Wide, float>) {
    constexpr int kLowest = scalar::is_signed<T> ? -128 : 0;
    return min(max(__float2int_rn(value), kLowest), kLowest + 255);
  } else if constexpr (is_same<T, signed char>) {
    // CUDA 13.0 forgets to cut a negated number to 8 bits before it widens it again.
    int extended;
    asm("prmt.b32 %0, %1, 0, 0x8880;" : "=r"(extended) : "r"(int(value)));
    return extended;
  } else {
    return value;
  }
}

// clang-format off
template <int kBytes> struct Word;
template <> struct Word<1> { using Type = unsigned char; };
template <> struct Word<2> { using Type = unsigned short; };
template <> struct Word<4> { using Type = unsigned; };
template <> struct Word<8> { using Type = uint2; };
template <> struct Word<16> { using Type = uint4; };
// clang-format on

/// Consecutive elements that move as one aligned word.
template <class T, int kCount>
struct Pack {
  using Bits = typename Word<sizeof(T) * kCount>::Type;
  Bits bits;

  auto operator[](int i) const {
    if constexpr (is_same<T, Half> && kCount > 1) {
      float low, high;
      asm("{.reg .f16 l, h; mov.b32 {l, h}, %2; cvt.f32.f16 %0, l; cvt.f32.f16 %1, h;}"
          : "=f"(low), "=f"(high)
          : "r"(word(i / 2)));
      return i % 2 == 0 ? low : high;
    } else if constexpr (is_same<T, BFloat> && kCount > 1) {
      return __uint_as_float(i % 2 == 0 ? word(i / 2) << 16 : word(i / 2) & 0xffff0000);
    } else if constexpr (is_integer_byte<T> && kCount >= 4) {
      return static_cast<T>(word(i / 4) >> i % 4 * 8);
    } else {
      return widen(reinterpret_cast<const T*>(&bits)[i]);
    }
  }

  unsigned word(int i) const { return reinterpret_cast<const unsigned*>(&bits)[i]; }
};

/// Narrows the floats that fill 32 bits, with as few instructions as the GPU allows.
template <class T>
unsigned narrow_word(const float* values) {
  unsigned word;
  if constexpr (is_same<T, Float8>) {
    word = float8_pair(values[0], values[1]) | float8_pair(values[2], values[3]) << 16;
  } else if constexpr (is_integer_byte<T>) {
#define INGOT_PACK_BYTES(type)                                                                                  \
  asm("{.reg .b32 t; cvt.pack.sat." type ".s32.b32 t, %4, %3, 0; cvt.pack.sat." type ".s32.b32 %0, %2, %1, t;}" \
      : "=r"(word)                                                                                              \
      : "r"(__float2int_rn(values[0])), "r"(__float2int_rn(values[1])), "r"(__float2int_rn(values[2])),         \
        "r"(__float2int_rn(values[3])))
    if constexpr (scalar::is_signed<T>) INGOT_PACK_BYTES("s8");
    if constexpr (!scalar::is_signed<T>) INGOT_PACK_BYTES("u8");
  } else if constexpr (__CUDA_ARCH__ < 800) {
    word = narrow<T>(values[0]).bits | unsigned(narrow<T>(values[1]).bits) << 16;
  } else if constexpr (is_same<T, Half>) {
    asm("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(word) : "f"(values[1]), "f"(values[0]));
  } else {
    asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(word) : "f"(values[1]), "f"(values[0]));
  }
  return word;
}

template <class T, int kCount, class Wide>
Pack<T, kCount> pack(const Wide (&values)[kCount]) {
  Pack<T, kCount> result;
  if constexpr (is_same<Wide, float> && sizeof(T) < 4 && sizeof(result) >= 4) {
#pragma unroll
    for (int i = 0; i < sizeof(result) / 4; ++i)
      reinterpret_cast<unsigned*>(&result.bits)[i] = narrow_word<T>(values + i * 4 / sizeof(T));
  } else {
#pragma unroll
    for (int i = 0; i < kCount; ++i) reinterpret_cast<T*>(&result.bits)[i] = narrow<T>(values[i]);
  }
  return result;
}

/// Zeros unless `inside`. Only constants may take the read-only path: the compiler is free to move such a load above
/// the wait for the previous kernel.
template <class T, int kCount, bool kConstant>
Pack<T, kCount> load(const void* buffer, int position, bool inside = true) {
  using Bits = typename Pack<T, kCount>::Bits;
  const auto* address = reinterpret_cast<const Bits*>(static_cast<const T*>(buffer) + position);
  __builtin_assume(__isGlobal(address));
  Bits bits{};
  if (inside) bits = kConstant ? __ldg(address) : *address;
  return {bits};
}

template <class T, int kCount, class Wide>
void store(void* buffer, int position, const Wide (&values)[kCount]) {
  auto* address = reinterpret_cast<typename Pack<T, kCount>::Bits*>(static_cast<T*>(buffer) + position);
  __builtin_assume(__isGlobal(address));
  *address = pack<T>(values).bits;
}

}  // namespace ingot
