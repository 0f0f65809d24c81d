// Turns the table of scalar functions into loops over arrays. Slow to compile: include it only where they are made.
#pragma once

#include "ir/scalar.hpp"
#include "ir/scalar_math.hpp"

namespace ingot {

template <Fn fn>
struct ScalarFunction;

#define INGOT_X(name, ...)                                                   \
  template <>                                                                \
  struct ScalarFunction<Fn::name> {                                          \
    static auto call(auto... operands) { return scalar::name(operands...); } \
  };
INGOT_SCALAR_FUNCTIONS(INGOT_X)
#undef INGOT_X

/// The body of an ArrayFunction. It is inlined so that each caller can compile it for its own instruction set.
template <Fn fn, class T>
[[gnu::always_inline]] inline void apply_to_arrays(std::int64_t count, const void* const* operands, void* result) {
  constexpr std::size_t arity = info_of(fn).arity;
  const auto* a = static_cast<const std::conditional_t<fn == Fn::select, bool, T>*>(operands[0]);
  const auto* b = static_cast<const T*>(operands[arity > 1 ? 1 : 0]);
  const auto* c = static_cast<const T*>(operands[arity - 1]);
  auto* out = static_cast<std::conditional_t<info_of(fn).is_predicate, bool, T>*>(result);
#pragma omp simd
  for (std::int64_t i = 0; i < count; ++i) {
    if constexpr (arity == 1) out[i] = ScalarFunction<fn>::call(a[i]);
    if constexpr (arity == 2) out[i] = ScalarFunction<fn>::call(a[i], b[i]);
    if constexpr (arity == 3) out[i] = ScalarFunction<fn>::call(a[i], b[i], c[i]);
  }
}

/// Returns `make.operator()<fn, T>()`, or null if `fn` is not defined on `dtype`. Half types have no functions.
template <class Make>
ArrayFunction choose_array_function(Fn fn, DType dtype, Make make) {
  return visit_dtype(dtype, [&]<class T>() -> ArrayFunction {
#define INGOT_X(name, arity, domain, is_predicate)                           \
  if constexpr (!is_half_type<T> && contains(Domain::domain, dtype_of<T>)) { \
    if (fn == Fn::name) return make.template operator()<Fn::name, T>();      \
  }
    INGOT_SCALAR_FUNCTIONS(INGOT_X)
#undef INGOT_X
    return nullptr;
  });
}

}  // namespace ingot
