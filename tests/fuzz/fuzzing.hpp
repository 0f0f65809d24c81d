// What the libFuzzer targets share. docs/reliability.md says how to run them.
#pragma once

#include <filesystem>
#include <string_view>

#include "base/error.hpp"

namespace ingot::fuzz {

/// Each target defines it. An Error is a proper refusal, and any other exception is a finding.
void read_input(std::string_view bytes);

/// Writes a file at `name` in a folder that lasts as long as the process, and returns its path.
std::filesystem::path scratch_file(const std::filesystem::path& name, std::string_view bytes);

/// Runs `work`, so that its refusal does not keep the input from further readers.
template <class Work>
bool is_accepted(Work work) {
  try {
    work();
    return true;
  } catch (const Error&) {
    return false;
  }
}

}  // namespace ingot::fuzz
