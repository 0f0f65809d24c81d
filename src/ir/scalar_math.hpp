// The meaning of every scalar function. The reference evaluator, the CPU loops and the CUDA kernels all compile this
// file, so it uses nothing that NVRTC lacks. No input traps: integer division by zero gives 0.
#pragma once

#ifndef __CUDACC_RTC__
#include <math.h>  // NOLINT(modernize-deprecated-headers): its global overloads match CUDA's
#endif

namespace ingot::scalar {

template <class T>
constexpr bool is_floating = static_cast<T>(0.5) != static_cast<T>(0) && static_cast<T>(0.5) != static_cast<T>(1);
template <class T>
constexpr bool is_signed = static_cast<T>(-1) < static_cast<T>(0);

/// Floats become integers by truncation. Out of range they saturate at 32 or 64 bits, and NaN gives 0.
template <class To, class From>
To convert(From a) {
  constexpr bool to_bool = static_cast<To>(2) == static_cast<To>(1);
  if constexpr (!is_floating<From> || is_floating<To> || to_bool) {
    return static_cast<To>(a);
  } else if constexpr (sizeof(To) < 4) {
    return static_cast<To>(convert<int>(a));
  } else {
    constexpr auto high = static_cast<To>(~0ULL >> (64 - 8 * sizeof(To) + (is_signed<To> ? 1 : 0)));
    constexpr auto low = static_cast<To>(~high);
    if (a != a) return 0;
    if (a >= static_cast<From>(high)) return high;
    return a <= static_cast<From>(low) ? low : static_cast<To>(a);
  }
}

// clang-format off
template <class T> T neg(T a) { return -a; }
template <class T> T sign(T a) { return a > 0 ? T(1) : a < 0 ? T(-1) : a; }
template <class T> T exp(T a) { return ::exp(a); }
template <class T> T expm1(T a) { return ::expm1(a); }
template <class T> T log(T a) { return ::log(a); }
template <class T> T log1p(T a) { return ::log1p(a); }
template <class T> T sqrt(T a) { return ::sqrt(a); }
template <class T> T rsqrt(T a) { return T(1) / ::sqrt(a); }
template <class T> T sin(T a) { return ::sin(a); }
template <class T> T cos(T a) { return ::cos(a); }
template <class T> T tan(T a) { return ::tan(a); }
template <class T> T asin(T a) { return ::asin(a); }
template <class T> T acos(T a) { return ::acos(a); }
template <class T> T atan(T a) { return ::atan(a); }
template <class T> T sinh(T a) { return ::sinh(a); }
template <class T> T cosh(T a) { return ::cosh(a); }
template <class T> T tanh(T a) { return ::tanh(a); }
template <class T> T asinh(T a) { return ::asinh(a); }
template <class T> T acosh(T a) { return ::acosh(a); }
template <class T> T atanh(T a) { return ::atanh(a); }
template <class T> T lgamma(T a) { return ::lgamma(a); }
template <class T> T erf(T a) { return ::erf(a); }
template <class T> T erfc(T a) { return ::erfc(a); }
template <class T> T sigmoid(T a) { return T(1) / (T(1) + ::exp(-a)); }
template <class T> T floor(T a) { return ::floor(a); }
template <class T> T ceil(T a) { return ::ceil(a); }
template <class T> T round(T a) { return ::rint(a); }  // halves go to the even neighbour
template <class T> bool logical_not(T a) { return !a; }

template <class T> T add(T a, T b) { return a + b; }
template <class T> T sub(T a, T b) { return a - b; }
template <class T> T mul(T a, T b) { return a * b; }
template <class T> T atan2(T a, T b) { return ::atan2(a, b); }
template <class T> T bit_and(T a, T b) { return a & b; }
template <class T> T bit_or(T a, T b) { return a | b; }
template <class T> T bit_xor(T a, T b) { return a ^ b; }
// A shift is held within the type's width.
template <class T> int held_shift(T b) { return b < 0 ? 0 : b < T(8 * sizeof(T)) ? int(b) : 8 * sizeof(T) - 1; }
template <class T> T shift_left(T a, T b) { return a << held_shift(b); }
template <class T> T shift_right(T a, T b) { return a >> held_shift(b); }
template <class T> bool equal(T a, T b) { return a == b; }
template <class T> bool less(T a, T b) { return a < b; }
template <class T> bool less_equal(T a, T b) { return a <= b; }
template <class T> T select(bool condition, T a, T b) { return condition ? a : b; }

// NaN wins in both. On booleans they are "and" and "or".
template <class T> T min(T a, T b) { return a < b || a != a ? a : b; }
template <class T> T max(T a, T b) { return a > b || a != a ? a : b; }
// clang-format on

template <class T>
T abs(T a) {
  if constexpr (is_floating<T>)
    return ::fabs(a);
  else
    return a < 0 ? -a : a;
}

/// Integers truncate.
template <class T>
T div(T a, T b) {
  if constexpr (is_floating<T>)
    return a / b;
  else
    return b == 0 ? 0 : is_signed<T> && b == T(-1) ? -a : a / b;
}

/// The remainder with the sign of `a`.
template <class T>
T rem(T a, T b) {
  if constexpr (is_floating<T>)
    return ::fmod(a, b);
  else
    return b == 0 || (is_signed<T> && b == T(-1)) ? 0 : a % b;
}

/// The remainder with the sign of `b`.
template <class T>
T floor_mod(T a, T b) {
  const T r = rem(a, b);
  return r != 0 && (r < 0) != (b < 0) ? r + b : r;
}

template <class T>
T floor_div(T a, T b) {
  if constexpr (is_floating<T>)
    return ::floor(a / b);
  else
    return div(a, b) - (rem(a, b) != 0 && (a < 0) != (b < 0) ? 1 : 0);
}

template <class T>
T pow(T a, T b) {
  if constexpr (is_floating<T>) {
    return ::pow(a, b);
  } else {
    if (b < 0 && a != 1 && a != T(-1)) return 0;
    T result = 1;
    for (; b != 0; b /= 2, a *= a) result *= b % 2 != 0 ? a : 1;
    return result;
  }
}

}  // namespace ingot::scalar
