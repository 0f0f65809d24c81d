#pragma once

#include <array>
#include <string_view>

#include "base/dtype.hpp"

/// The table of scalar functions: name, operand count, operand types, and whether the result is a boolean.
/// Each is defined under the same name in scalar_math.hpp. Operands share one type, except select's condition.
#define INGOT_SCALAR_FUNCTIONS(X)    \
  X(neg, 1, numbers, false)          \
  X(abs, 1, numbers, false)          \
  X(sign, 1, numbers, false)         \
  X(exp, 1, floats, false)           \
  X(expm1, 1, floats, false)         \
  X(log, 1, floats, false)           \
  X(log1p, 1, floats, false)         \
  X(sqrt, 1, floats, false)          \
  X(rsqrt, 1, floats, false)         \
  X(sin, 1, floats, false)           \
  X(cos, 1, floats, false)           \
  X(tan, 1, floats, false)           \
  X(asin, 1, floats, false)          \
  X(acos, 1, floats, false)          \
  X(atan, 1, floats, false)          \
  X(sinh, 1, floats, false)          \
  X(cosh, 1, floats, false)          \
  X(tanh, 1, floats, false)          \
  X(asinh, 1, floats, false)         \
  X(acosh, 1, floats, false)         \
  X(atanh, 1, floats, false)         \
  X(lgamma, 1, floats, false)        \
  X(erf, 1, floats, false)           \
  X(erfc, 1, floats, false)          \
  X(sigmoid, 1, floats, false)       \
  X(floor, 1, floats, false)         \
  X(ceil, 1, floats, false)          \
  X(round, 1, floats, false)         \
  X(logical_not, 1, booleans, true)  \
  X(add, 2, numbers, false)          \
  X(sub, 2, numbers, false)          \
  X(mul, 2, numbers, false)          \
  X(div, 2, numbers, false)          \
  X(rem, 2, numbers, false)          \
  X(floor_div, 2, numbers, false)    \
  X(floor_mod, 2, numbers, false)    \
  X(pow, 2, numbers, false)          \
  X(atan2, 2, floats, false)         \
  X(bit_and, 2, integers, false)     \
  X(bit_or, 2, integers, false)      \
  X(bit_xor, 2, integers, false)     \
  X(shift_left, 2, integers, false)  \
  X(shift_right, 2, integers, false) \
  X(min, 2, any, false)              \
  X(max, 2, any, false)              \
  X(equal, 2, any, true)             \
  X(less, 2, numbers, true)          \
  X(less_equal, 2, numbers, true)    \
  X(select, 3, any, false)

namespace ingot {

enum class Domain : std::uint8_t { any, numbers, floats, integers, booleans };

constexpr bool contains(Domain domain, DType dtype) {
  if (!is_numeric(dtype)) return false;
  if (domain == Domain::floats) return is_float(dtype);
  if (domain == Domain::integers) return is_integer(dtype);
  return domain == Domain::any || (domain == Domain::booleans) == (dtype == DType::boolean);
}

#define INGOT_X(name, ...) name,
enum class Fn : std::uint8_t { INGOT_SCALAR_FUNCTIONS(INGOT_X) };
#undef INGOT_X

struct FnInfo {
  std::size_t arity;
  Domain domain;
  bool is_predicate;
};

#define INGOT_X(name, ...) std::string_view(#name),
inline constexpr std::array fn_names = {INGOT_SCALAR_FUNCTIONS(INGOT_X)};
#undef INGOT_X

#define INGOT_X(name, arity, domain, is_predicate) FnInfo{arity, Domain::domain, is_predicate},
inline constexpr std::array fn_infos = {INGOT_SCALAR_FUNCTIONS(INGOT_X)};
#undef INGOT_X

constexpr std::string_view name_of(Fn fn) { return fn_names[static_cast<std::size_t>(fn)]; }
constexpr FnInfo info_of(Fn fn) { return fn_infos[static_cast<std::size_t>(fn)]; }

/// Applies a function to `count` consecutive elements of each operand. `result` may be one of the operands.
using ArrayFunction = void (*)(std::int64_t count, const void* const* operands, void* result);

}  // namespace ingot
