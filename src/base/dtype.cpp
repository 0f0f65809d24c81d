#include "base/dtype.hpp"

#include <algorithm>
#include <array>

namespace ingot {
namespace {

constexpr auto names =
    std::to_array<std::string_view>({"bool", "int8", "uint8", "int16", "uint16", "int32", "uint32", "int64", "uint64",
                                     "float16", "bfloat16", "float32", "float64"});

}  // namespace

std::string_view name_of(DType dtype) { return names.at(static_cast<std::size_t>(dtype)); }

std::size_t size_of(DType dtype) {
  return visit_dtype(dtype, []<class T>() { return sizeof(T); });
}

std::optional<DType> dtype_named(std::string_view name) {
  const auto* found = std::ranges::find(names, name);
  if (found == names.end()) return std::nullopt;
  return static_cast<DType>(found - names.begin());
}

}  // namespace ingot
