#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace ingot {

/// Reads NumPy's strings of one width: bytes ("S"), or UTF-32 in this machine's order ("U"), which becomes UTF-8.
/// Zeros at the end of each are padding.
std::vector<std::string> unpad_strings(std::string_view elements, std::size_t count, bool is_utf32);

}  // namespace ingot
