#pragma once

#include "runtime/compiled_model.hpp"
#include "runtime/container.hpp"

namespace ingot {

struct EngineFile {
  Recipe recipe;  ///< Its weights point into the file's bytes.
  bool built_for_gpu = false;
  std::string tuning;
};

/// Runs the engine once for its self-test, unless it was loaded with one.
void write_engine_file(const Sink& sink, const Engine& engine);

/// Verifies every checksum.
EngineFile decode_engine_file(const MappedFile& file);

/// The same for a file, or for a SavedModel that holds one.
EngineFile read_engine_file(const std::filesystem::path& path);

}  // namespace ingot
