// The outer layer of an engine file: a list of aligned, checksummed sections. docs/engine-format.md has the layout.
#pragma once

#include <functional>
#include <vector>

#include "base/file.hpp"

namespace ingot {

/// Takes the pieces of a file, end to end.
using Sink = std::function<void(std::span<const std::string_view>)>;

void write_sections(const Sink& sink, std::span<const std::string_view> sections);

/// A copy that is aligned as a mapped file would be.
MappedFile aligned_copy(std::string_view file);

/// Views into `file`. Throws unless it is whole and of this format version.
std::vector<std::string_view> read_sections(std::string_view file);

/// The file that an engine was loaded from. Calls never read it, but the weights that kernels hold in another form lie
/// only there.
class SourceFile {
 public:
  SourceFile() = default;
  /// Before anything else reads `file`.
  SourceFile(const std::filesystem::path& path, MappedFile file);

  /// Throws if the file was written into while the engine loaded. Its pages then stop taking up memory.
  void finish_loading() const;
  /// Throws if the weights have changed since.
  void require_unchanged() const;

 private:
  bool looks_unchanged() const;

  std::string where_;
  MappedFile file_;
  std::string header_;  ///< It has the checksum of all checksums.
};

/// The error for something that never was an engine.
[[noreturn]] void refuse_foreign(std::string_view symptom);

/// The error for a file that starts as an engine but is not sound.
[[noreturn]] void refuse_damaged(std::string_view symptom);

}  // namespace ingot
