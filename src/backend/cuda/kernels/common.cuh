// What every kernel uses: element types, vector loads and stores, fault reports and launch ordering.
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

template <class A, class B>
constexpr bool is_same = false;
template <class A>
constexpr bool is_same<A, A> = true;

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

template <class T, class Wide>
T narrow(Wide value) {
  if constexpr (is_same<T, Half>) {
    Half half;
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(half.bits) : "f"(value));
    return half;
  } else if constexpr (is_same<T, BFloat>) {
    const unsigned bits = __float_as_uint(value);
    return {static_cast<unsigned short>((value != value ? bits | 0x400000 : bits + 0x7fff + (bits >> 16 & 1)) >> 16)};
  } else {
    return value;
  }
}

#if __CUDA_ARCH__ >= 800
// One instruction each, with the same meaning as the templates.
namespace scalar {
inline float min(float a, float b) {
  asm("min.NaN.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
  return a;
}
inline float max(float a, float b) {
  asm("max.NaN.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
  return a;
}
}  // namespace scalar
#endif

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
          : "r"(reinterpret_cast<const unsigned*>(&bits)[i / 2]));
      return i % 2 == 0 ? low : high;
    } else {
      return widen(reinterpret_cast<const T*>(&bits)[i]);
    }
  }
};

template <class T, int kCount, class Wide>
Pack<T, kCount> pack(const Wide (&values)[kCount]) {
  Pack<T, kCount> result;
#if __CUDA_ARCH__ >= 800
  if constexpr (is_same<T, Half> && kCount > 1) {
#pragma unroll
    for (int i = 0; i < kCount; i += 2) {
      asm("cvt.rn.f16x2.f32 %0, %1, %2;"
          : "=r"(reinterpret_cast<unsigned*>(&result.bits)[i / 2])
          : "f"(values[i + 1]), "f"(values[i]));
    }
    return result;
  }
#endif
#pragma unroll
  for (int i = 0; i < kCount; ++i) reinterpret_cast<T*>(&result.bits)[i] = narrow<T>(values[i]);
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

/// Where a kernel reports a fault. The host's mirror is written only then, so reading it costs a call nothing.
struct Status {
  int* first_fault;
  volatile int* host_mirror;
  int step;
};
enum Fault { kBadIndex = 1, kOverflow = 2 };

inline void report(const Status& status, Fault fault) {
  const int code = status.step * 4 + fault;
  if (atomicCAS(status.first_fault, 0, code) == 0) *status.host_mirror = code;
}

/// Reports finite values that float16 would turn into infinities.
template <int kCount>
void check_half_range(const Status& status, const float (&values)[kCount]) {
  constexpr float kRoundsToInfinity = 65520.0f;
  float peak = 0;
#pragma unroll
  for (int i = 0; i < kCount; ++i) peak = fmaxf(peak, fabsf(values[i]));
  if (__builtin_expect(peak < kRoundsToInfinity, true)) return;
  bool overflows = false;
#pragma unroll
  for (int i = 0; i < kCount; ++i) overflows |= fabsf(values[i]) >= kRoundsToInfinity && !isinf(values[i]);
  if (overflows) report(status, kOverflow);
}

template <class Index>
int checked_index(const Status& status, Index index, int size, bool is_used) {
  if (static_cast<unsigned long long>(index) < static_cast<unsigned long long>(size)) return static_cast<int>(index);
  if (is_used) report(status, kBadIndex);
  return 0;
}

inline int floor_div(int a, int b) { return scalar::floor_div(a, b); }

/// From sm_90 a kernel starts while the previous one still runs. Until this returns, it may touch only constants.
/// The next kernel is released here and no earlier, so that waiting kernels never pile up on the multiprocessors.
inline void wait_for_previous_kernel() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.wait;" ::: "memory");
  asm volatile("griddepcontrol.launch_dependents;");
#endif
}

/// Which of `count` pieces of work comes at `turn`. Steps alternate in direction, so that each starts on the end of the
/// tensor that the one before has just left in the L2 cache.
inline unsigned in_cache_order(const Status& status, unsigned turn, unsigned count) {
  return status.step % 2 == 0 ? turn : count - 1 - turn;
}

/// Folds `value` over the kTeam threads that lie kStride apart in a block of kThreads. Every member gets the result.
template <int kThreads, int kTeam, int kStride, class T, class Fold>
T fold_team(T value, Fold fold) {
  constexpr int kSpan = kTeam * kStride;
#pragma unroll
  for (int mask = kStride; mask < kSpan && mask < 32; mask *= 2) {
    value = fold(value, static_cast<T>(__shfl_xor_sync(~0u, +value, mask)));
  }
  if constexpr (kSpan > 32) {
    constexpr int kStep = kStride > 32 ? kStride : 32;
    __shared__ T partial[kThreads];
    __syncthreads();
    partial[threadIdx.x] = value;
    __syncthreads();
    const int first = threadIdx.x & ~(kSpan - kStep);
    value = partial[first];
#pragma unroll
    for (int offset = kStep; offset < kSpan; offset += kStep) value = fold(value, partial[first + offset]);
  }
  return value;
}

/// A descriptor for the copy engine, made by the driver.
struct alignas(64) TensorMap {
  unsigned long long opaque[16];
};

inline unsigned shared_address(const void* pointer) { return static_cast<unsigned>(__cvta_generic_to_shared(pointer)); }

}  // namespace ingot
