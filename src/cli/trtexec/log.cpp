#include "log.hpp"

#include <fmt/chrono.h>

#include <sstream>

#include "base/plain_text.hpp"

namespace ingot::cli::trtexec {

void log(Level level, std::string_view text) {
  const std::time_t now = std::time(nullptr);
  std::tm local{};
  ::localtime_r(&now, &local);
  std::FILE* file = level == Level::info ? stdout : stderr;
  std::istringstream lines{std::string(text)};
  for (std::string line; std::getline(lines, line);)
    fmt::print(file, "[{:%m/%d/%Y-%H:%M:%S}] [{}] {}\n", local, static_cast<char>(level), plain_text(line));
  std::fflush(file);
}

}  // namespace ingot::cli::trtexec
