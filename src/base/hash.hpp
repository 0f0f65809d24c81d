#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace ingot {

/// XXH3, 64 bits: for checksums and hash tables.
std::uint64_t checksum(std::string_view bytes);

/// XXH3, 128 bits, as 32 hexadecimal digits: for cache keys.
std::string digest(std::string_view bytes);

}  // namespace ingot
