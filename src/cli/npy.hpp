// NumPy's .npy format.
#pragma once

#include "ingot/array.hpp"

namespace ingot::cli {

bool is_npy(std::string_view bytes);

/// Takes either byte order and either axis order. U strings become UTF-8.
Array decode_npy(std::string_view bytes);

/// The format has no bfloat16, so that is written as float32. Strings are written as bytes (S).
std::string encode_npy(const Array& array);

}  // namespace ingot::cli
