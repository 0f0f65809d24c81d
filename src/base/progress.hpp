#pragma once

#include "ingot/progress.hpp"

namespace ingot {

inline void report(const Progress& progress, std::string_view stage, std::size_t done, std::size_t total) {
  if (progress) progress(stage, done, total);
}

}  // namespace ingot
