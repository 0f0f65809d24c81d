// Elementwise functions and conversions over arrays.
#include "backend/cpu/jit/conversion.hpp"
#include "backend/cpu/tiles/functions.hpp"
#include "backend/cpu/tiles/simd.hpp"
#include "ir/scalar_arrays.hpp"

// glibc has vector forms of these in libmvec, but declares them only under -ffast-math.
#if defined(__GLIBC__) && !defined(__clang__)
extern "C" {
[[gnu::simd("notinbranch")]] float expf(float) noexcept;
[[gnu::simd("notinbranch")]] float logf(float) noexcept;
[[gnu::simd("notinbranch")]] float sinf(float) noexcept;
[[gnu::simd("notinbranch")]] float cosf(float) noexcept;
[[gnu::simd("notinbranch")]] float powf(float, float) noexcept;
#if __GLIBC_PREREQ(2, 35)
[[gnu::simd("notinbranch")]] float expm1f(float) noexcept;
[[gnu::simd("notinbranch")]] float log1pf(float) noexcept;
[[gnu::simd("notinbranch")]] float tanhf(float) noexcept;
[[gnu::simd("notinbranch")]] float erff(float) noexcept;
[[gnu::simd("notinbranch")]] float erfcf(float) noexcept;
[[gnu::simd("notinbranch")]] float tanf(float) noexcept;
[[gnu::simd("notinbranch")]] float asinf(float) noexcept;
[[gnu::simd("notinbranch")]] float acosf(float) noexcept;
[[gnu::simd("notinbranch")]] float atanf(float) noexcept;
[[gnu::simd("notinbranch")]] float sinhf(float) noexcept;
[[gnu::simd("notinbranch")]] float coshf(float) noexcept;
[[gnu::simd("notinbranch")]] float asinhf(float) noexcept;
[[gnu::simd("notinbranch")]] float acoshf(float) noexcept;
[[gnu::simd("notinbranch")]] float atanhf(float) noexcept;
[[gnu::simd("notinbranch")]] float atan2f(float, float) noexcept;
#endif
}
#endif

namespace ingot::cpu {
namespace {

template <Fn fn, class T>
void apply(int64_t count, const void* const* operands, void* result) {
  if constexpr (fn == Fn::select) {
    // GCC vectorises loads of bytes, but not of bools.
    const auto* conditions = static_cast<const std::uint8_t*>(operands[0]);
    const auto* a = static_cast<const T*>(operands[1]);
    const auto* b = static_cast<const T*>(operands[2]);
#pragma omp simd
    for (int64_t i = 0; i < count; ++i) static_cast<T*>(result)[i] = scalar::select(conditions[i] != 0, a[i], b[i]);
  } else {
    apply_to_arrays<fn, T>(count, operands, result);
  }
}

template <class From, class To>
void convert(int64_t count, const void* const* operands, void* result) {
  const auto* from = static_cast<const From*>(operands[0]);
  auto* to = static_cast<To*>(result);
#pragma omp simd
  for (int64_t i = 0; i < count; ++i) {
    to[i] = static_cast<To>(scalar::convert<ArithmeticType<To>>(static_cast<ArithmeticType<From>>(from[i])));
  }
}

/// GCC leaves conversions of the narrow floats scalar.
template <DType from, DType to>
ArrayFunction generated_conversion() {
  static const Conversion conversion(from, to);
  return [](int64_t count, const void* const* operands, void* result) {
    conversion({operands[0], 0}, {result, 0}, 1, count);
  };
}

void exceeds_half_range(int64_t count, const void* const* operands, void* result) {
  const auto* values = static_cast<const float*>(operands[0]);
  int found = 0;
#pragma omp simd reduction(| : found)
  for (int64_t i = 0; i < count; ++i) {
    const float size = std::abs(values[i]);
    found |= static_cast<int>(size >= Formula::first_beyond_half) & static_cast<int>(size < INFINITY);
  }
  *static_cast<bool*>(result) = found != 0;
}

}  // namespace

ArrayFunction half_range_function() { return best_version<&exceeds_half_range>(); }

ArrayFunction array_function(Fn fn, DType dtype) {
  if (dtype == DType::boolean && fn != Fn::logical_not) dtype = DType::u8;
  const ArrayFunction function = choose_array_function(fn, dtype, []<Fn chosen, class T>() {
    return best_version<&apply<chosen, T>, dtype_of<T> == DType::f32 || dtype_of<T> == DType::i64>();
  });
  require(function != nullptr, "{} is not defined on {}", name_of(fn), dtype);
  return function;
}

ArrayFunction convert_function(DType from, DType to) {
  if (from == DType::boolean) from = DType::u8;
  return visit_dtype(from, [&]<class From>() {
    return visit_dtype(to, []<class To>() -> ArrayFunction {
      constexpr bool is_narrow_float = std::is_same_v<ArithmeticType<From>, float> &&
                                       std::is_same_v<ArithmeticType<To>, float> &&
                                       is_half_type<From> != is_half_type<To>;
      if constexpr (is_narrow_float) {
        if (processor().runs_generated_code()) return generated_conversion<dtype_of<From>, dtype_of<To>>();
      }
      constexpr bool makes_index = std::is_same_v<From, std::int32_t> && std::is_same_v<To, int64_t>;
      return best_version<&convert<From, To>,
                          makes_index || std::is_same_v<From, float> || std::is_same_v<To, float>>();
    });
  });
}

}  // namespace ingot::cpu
