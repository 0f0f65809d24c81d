#pragma once

#include <chrono>
#include <string>
#include <string_view>

#include "ingot/export.hpp"

namespace ingot {

/// Shows a build's progress in one line of standard error, if that is a terminal, and erases the line at the end.
/// `std::ref(line)` is a Progress.
class INGOT_API ProgressLine {
 public:
  ProgressLine();
  ProgressLine(const ProgressLine&) = delete;
  ProgressLine& operator=(const ProgressLine&) = delete;
  ~ProgressLine();

  void operator()(std::string_view stage, std::size_t done, std::size_t total);

 private:
  bool on_terminal_;
  std::string stage_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  std::chrono::steady_clock::time_point last_drawn_;
};

}  // namespace ingot
