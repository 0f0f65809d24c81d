#pragma once

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <utility>

#include "ingot/error.hpp"

namespace ingot {

using fmt::format;

/// Throws an Error with this cause. Whoever knows the node or the file adds the place.
template <class... Args>
[[noreturn]] void fail(fmt::format_string<Args...> cause, Args&&... args) {
  throw Error({.cause = format(cause, std::forward<Args>(args)...)});
}

template <class... Args>
void require(bool holds, fmt::format_string<Args...> cause, Args&&... args) {
  if (!holds) fail(cause, std::forward<Args>(args)...);
}

/// Runs `work`, and places any Error from it at `where`.
template <class Work>
decltype(auto) located(const std::string& where, Work&& work) {
  try {
    return std::forward<Work>(work)();
  } catch (const Error& error) {
    throw error.at(where);
  }
}

}  // namespace ingot

/// Lets `format` print a type through an expression of `value`. The base is private, or `fmt` would take the
/// type for a string and quote it inside a list.
#define INGOT_FORMAT_AS(Type, text)                                        \
  template <>                                                              \
  struct fmt::formatter<Type> : private fmt::formatter<fmt::string_view> { \
    using fmt::formatter<fmt::string_view>::parse;                         \
    auto format(const Type& value, fmt::format_context& out) const {       \
      return fmt::formatter<fmt::string_view>::format(text, out);          \
    }                                                                      \
  }
