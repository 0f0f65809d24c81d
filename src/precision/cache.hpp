// TensorRT's calibration caches: a heading, and then a line with one symmetric int8 scale for each tensor.
#pragma once

#include "precision/calibrator.hpp"

namespace ingot::precision {

using ValueNames = std::unordered_map<Value, std::string>;

/// Whether `path` is a file that starts as a cache does.
bool is_cache(const std::filesystem::path& path);

/// The largest magnitude of each tensor that the text of a cache names.
std::map<std::string, double> parse_cache(std::string_view text);

/// The ranges of the sites that the file names, or whose codes move to a layer's input that it names.
Ranges read_cache(const std::filesystem::path& path, const Sites& sites, const ValueNames& names);

void write_cache(const std::filesystem::path& path, const Ranges& ranges, const ValueNames& names, RangeMethod method);

}  // namespace ingot::precision
