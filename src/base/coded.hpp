// What the codes of the tiny types stand for.
#pragma once

#include <span>

#include "base/dtype.hpp"

namespace ingot {

/// The value of each code of a coded type, or of f8e4m3. There are 4, 16 or 256.
std::span<const float> coded_values(DType dtype);

/// How many bits a code has.
int code_bits(DType dtype);

constexpr bool is_coded_integer(DType dtype) { return dtype >= DType::i4; }

/// The type in which a graph holds the elements.
constexpr DType storage_of(DType dtype) { return is_coded(dtype) ? DType::u8 : dtype; }

}  // namespace ingot
