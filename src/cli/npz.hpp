// NumPy's .npz files: zip archives of .npy files.
#pragma once

#include <filesystem>

#include "ingot/array.hpp"

namespace ingot::cli {

/// Also takes a lone .npy file, whose array gets the name `lone_name`.
Arrays read_npz(const std::filesystem::path& path, const std::string& lone_name);

/// The file at `path` is replaced whole or not at all.
void write_npz(const std::filesystem::path& path, const Arrays& arrays);

}  // namespace ingot::cli
