#include "ingot/terminal.hpp"

#include <unistd.h>

#include <cstdio>

#include "base/error.hpp"

namespace ingot {
namespace {

constexpr const char* erase_line = "\r\033[K";
constexpr std::chrono::milliseconds redraw_interval(100);

}  // namespace

ProgressLine::ProgressLine() : on_terminal_(::isatty(STDERR_FILENO) != 0) {}

ProgressLine::~ProgressLine() {
  if (!stage_.empty()) std::fputs(erase_line, stderr);
}

void ProgressLine::operator()(std::string_view stage, std::size_t done, std::size_t total) {
  const auto now = std::chrono::steady_clock::now();
  if (!on_terminal_ || (stage == stage_ && now - last_drawn_ < redraw_interval)) return;
  stage_ = stage;
  last_drawn_ = now;
  const std::string count = total > 1 ? format(" {}/{}", done, total) : "";
  const std::chrono::duration<double> elapsed = now - start_;
  std::fputs(format("{}[{:.1f} s] {}{}", erase_line, elapsed.count(), stage, count).c_str(), stderr);
}

}  // namespace ingot
