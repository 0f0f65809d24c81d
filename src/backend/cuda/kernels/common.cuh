// What every kernel uses: fault reports, launch ordering and folds across threads.
#pragma once

#include "elements.cuh"
#include "quick_math.cuh"

namespace ingot {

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

/// A launch's place among the others, and where it reports a fault. The host's mirror is written only then, so reading
/// it costs a call nothing.
struct Status {
  int* first_fault;
  volatile int* host_mirror;
  int step;
  short walks_backwards;
  short runs_beside;  ///< It shares no memory with the kernels that may still be running.

  /// For the part of a kernel that does the work of an earlier step.
  Status earlier(int steps) const { return {first_fault, host_mirror, step - steps}; }
};
enum Fault { kBadIndex = 1, kOverflow = 2 };

inline void report(const Status& status, Fault fault) {
  const int code = status.step * 4 + fault;
  if (atomicCAS(status.first_fault, 0, code) == 0) *status.host_mirror = code;
}

/// Reports finite values that float16 would turn into infinities.
template <int kCount>
void check_half_range(const Status& status, const float (&values)[kCount], bool are_used = true) {
  constexpr float kRoundsToInfinity = 65520.0f;
  if constexpr (__CUDA_ARCH__ >= 860 && kCount % 2 == 0) {
    // The store needs these pairs anyway, and one instruction takes both.
    unsigned peak = narrow_word<Half>(values);
#pragma unroll
    for (int i = 2; i < kCount; i += 2)
      asm("max.xorsign.abs.f16x2 %0, %0, %1;" : "+r"(peak) : "r"(narrow_word<Half>(values + i)));
    if (__builtin_expect((((peak & 0x7c007c00) + 0x04000400) & 0x80008000) == 0, true)) return;
  } else {
    float peak = 0;
#pragma unroll
    for (int i = 0; i < kCount; ++i) peak = fmaxf(peak, fabsf(values[i]));
    if (__builtin_expect(peak < kRoundsToInfinity, true)) return;
  }
  bool overflows = false;
#pragma unroll
  for (int i = 0; i < kCount; ++i) overflows |= fabsf(values[i]) >= kRoundsToInfinity && !isinf(values[i]);
  if (overflows && are_used) report(status, kOverflow);
}

template <class Index>
int checked_index(const Status& status, Index index, int size, bool is_used) {
  if (static_cast<unsigned long long>(index) < static_cast<unsigned long long>(size)) return static_cast<int>(index);
  if (is_used) report(status, kBadIndex);
  return 0;
}

constexpr int ceil_div(int a, int b) { return (a + b - 1) / b; }
inline int floor_div(int a, int b) { return scalar::floor_div(a, b); }

/// From sm_90 a kernel starts while the previous one still runs. Until this returns, it may touch only constants.
/// The next kernel is released here and no earlier, so that waiting kernels never pile up on the multiprocessors.
inline void wait_for_inputs(const Status& status) {
#if __CUDA_ARCH__ >= 900
  if (status.runs_beside) {
    asm volatile("fence.acquire.gpu;" ::: "memory");  // Its inputs are complete, but L1 may hold older lines.
  } else {
    asm volatile("griddepcontrol.wait;" ::: "memory");
  }
  asm volatile("griddepcontrol.launch_dependents;");
#endif
}

/// The next kernel waits only for this one, which therefore must not end before those that it ran beside.
inline void finish_in_order(const Status& status) {
#if __CUDA_ARCH__ >= 900
  if (status.runs_beside && blockIdx.x == 0) asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
}

/// Which of `count` pieces of work comes at `turn`. Kernels alternate in direction, so that each starts on the end of
/// the tensor that the one before has just left in the L2 cache.
inline unsigned in_cache_order(const Status& status, unsigned turn, unsigned count) {
  return status.walks_backwards ? count - 1 - turn : turn;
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
