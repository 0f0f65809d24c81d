#include "backend/cuda/records.hpp"

#include <array>
#include <cstdlib>
#include <sstream>

#include "base/error.hpp"
#include "base/file.hpp"
#include "base/hash.hpp"

namespace ingot::cuda {
namespace {

std::optional<std::filesystem::path> cache_folder() {
  for (const auto& [variable, folder] : {std::pair("XDG_CACHE_HOME", "ingot"), std::pair("HOME", ".cache/ingot")}) {
    const char* root = std::getenv(variable);  // NOLINT(concurrency-mt-unsafe): Ingot never sets a variable
    if (root && *root == '/') return std::filesystem::path(root) / folder;
  }
  return std::nullopt;
}

}  // namespace

std::string serialize(const Records& records) {
  std::string bytes;
  for (const auto& [key, value] : records) bytes += format("{} {} ", key, value.size()) + value;
  return bytes;
}

Records parse_records(std::string_view bytes) {
  Records records;
  std::istringstream in{std::string(bytes)};
  std::string key;
  for (size_t size = 0; in >> key >> size && in.ignore() && size <= bytes.size();) {
    std::string value(size, '\0');
    if (in.read(value.data(), static_cast<std::streamsize>(size))) records.emplace(key, std::move(value));
  }
  return records;
}

std::optional<std::string> read_cache(const std::string& key) {
  const auto folder = cache_folder();
  if (!folder) return std::nullopt;
  try {
    const MappedFile file = map_file(*folder / key);
    const std::string_view value = file.bytes.substr(std::min(key.size(), file.bytes.size()));
    return file.bytes.starts_with(digest(value)) ? std::optional<std::string>(value) : std::nullopt;
  } catch (const Error&) {
    return std::nullopt;
  }
}

void write_cache(const std::string& key, std::string_view value) {
  const auto folder = cache_folder();
  if (!folder) return;
  std::error_code ignored;
  std::filesystem::create_directories(*folder, ignored);
  try {
    const std::string seal = digest(value);
    write_file(*folder / key, std::array<std::string_view, 2>{seal, value});
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the next build does the work again
  }
}

}  // namespace ingot::cuda
