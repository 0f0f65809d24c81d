// NumPy's .npz files: zip archives of .npy files.
#pragma once

#include <filesystem>
#include <functional>
#include <optional>

#include "ingot/array.hpp"

namespace ingot {

/// Also takes a lone .npy file, whose array gets the name `lone_name`.
Arrays read_npz(const std::filesystem::path& path, const std::string& lone_name);

/// The same, streamed: each call gives the next row of every array, and nothing after the last. Empty unless the arrays
/// have equally many rows, each stored in one piece.
std::function<std::optional<Arrays>()> stream_npz(const std::filesystem::path& path, const std::string& lone_name);

/// The file at `path` is replaced whole or not at all.
void write_npz(const std::filesystem::path& path, const Arrays& arrays);

}  // namespace ingot
