// Where compiled kernels and chosen tactics are kept between runs. Keys are digests.
#pragma once

#include <map>
#include <optional>
#include <string>

namespace ingot::cuda {

using Records = std::map<std::string, std::string>;

/// The tuning section of an engine file: for each record, the key, a space, the value's length, a space, and the value.
std::string serialize(const Records& records);
/// Stops at anything else, since missing records are only made again.
Records parse_records(std::string_view bytes);

// The user's cache, in $XDG_CACHE_HOME/ingot or ~/.cache/ingot. One that is damaged or read-only costs only time.
std::optional<std::string> read_cache(const std::string& key);
void write_cache(const std::string& key, std::string_view value);

}  // namespace ingot::cuda
