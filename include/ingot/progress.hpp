#pragma once

#include <cstddef>
#include <functional>
#include <string_view>

namespace ingot {

/// Told, on the thread that started a build, that `done` of `total` parts of `stage` are finished.
/// An exception thrown from it stops the build and reaches the caller.
using Progress = std::function<void(std::string_view stage, std::size_t done, std::size_t total)>;

}  // namespace ingot
