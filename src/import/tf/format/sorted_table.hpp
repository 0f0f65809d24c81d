// LevelDB's table format, in which a checkpoint keeps its index.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

namespace ingot::tf {

using SortedTable = std::map<std::string, std::string, std::less<>>;

/// Every entry, with each block's checksum verified.
SortedTable read_sorted_table(std::string_view file);

/// CRC-32C, scrambled as both tables and checkpoints store it.
std::uint32_t masked_crc32c(std::string_view bytes);

}  // namespace ingot::tf
