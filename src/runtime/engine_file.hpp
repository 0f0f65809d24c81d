#pragma once

#include "runtime/compiled_model.hpp"

namespace ingot {

struct EngineFile {
  Recipe recipe;  ///< Its weights point into the mapped file.
  bool built_for_gpu = false;
  std::string tuning;
};

void write_engine_file(const std::filesystem::path& path, const CompiledModel& compiled);

/// Verifies every checksum.
EngineFile read_engine_file(const std::filesystem::path& path);

}  // namespace ingot
