#include "base/dtype.hpp"

#include <algorithm>
#include <array>

namespace ingot {
namespace {

constexpr auto names = std::to_array<std::string_view>({"bool",
                                                        "int8",
                                                        "uint8",
                                                        "int16",
                                                        "uint16",
                                                        "int32",
                                                        "uint32",
                                                        "int64",
                                                        "uint64",
                                                        "float8_e4m3fn",
                                                        "float16",
                                                        "bfloat16",
                                                        "float32",
                                                        "float64",
                                                        "string",
                                                        "list",
                                                        "float8_e4m3fnuz",
                                                        "float8_e5m2",
                                                        "float8_e5m2fnuz",
                                                        "float8_e8m0fnu",
                                                        "float4_e2m1fn",
                                                        "int4",
                                                        "uint4",
                                                        "int2",
                                                        "uint2"});

}  // namespace

std::string_view name_of(DType dtype) { return names.at(static_cast<std::size_t>(dtype)); }

void refuse_non_numeric(DType dtype) { fail("the op needs numbers, but is given a {}", name_of(dtype)); }

std::size_t size_of(DType dtype) {
  if (is_coded(dtype)) return 1;
  if (!is_numeric(dtype)) return dtype == DType::string ? sizeof(std::string_view) : 0;
  return visit_dtype(dtype, []<class T>() { return sizeof(T); });
}

std::optional<DType> dtype_named(std::string_view name) {
  const auto* found = std::ranges::find(names, name);
  if (found == names.end()) return std::nullopt;
  return static_cast<DType>(found - names.begin());
}

}  // namespace ingot
