#pragma once

#include <filesystem>
#include <memory>
#include <span>
#include <string_view>

namespace ingot {

/// A whole file, mapped read-only. Tensors that point into it hold `owner`.
struct MappedFile {
  std::string_view bytes;
  std::shared_ptr<const void> owner;
};

MappedFile map_file(const std::filesystem::path& path);

/// Whether `owner` is that of a MappedFile.
bool is_mapping(const std::shared_ptr<const void>& owner);

/// Whether mapped bytes can be read. They cannot once their file is cut short, and to try would end the process.
bool can_read(std::string_view mapped);

/// If `bytes` lie in a MappedFile, stops them from taking up memory until they are read again.
void release_pages(std::string_view bytes, const std::shared_ptr<const void>& owner);

/// Writes `pieces` end to end. The file at `path` is replaced whole or not at all.
void write_file(const std::filesystem::path& path, std::span<const std::string_view> pieces);

}  // namespace ingot
