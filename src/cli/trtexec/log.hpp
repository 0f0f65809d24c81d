// trtexec's log lines, which scripts parse.
#pragma once

#include <string_view>

#include "base/error.hpp"

namespace ingot::cli::trtexec {

enum class Level : char { info = 'I', warning = 'W', error = 'E' };

/// Gives each line of `text` the time and the level. Information goes to standard output, and the rest to standard
/// error.
void log(Level level, std::string_view text);

template <class... Args>
void inform(fmt::format_string<Args...> text, Args&&... args) {
  log(Level::info, format(text, std::forward<Args>(args)...));
}

template <class... Args>
void warn(fmt::format_string<Args...> text, Args&&... args) {
  log(Level::warning, format(text, std::forward<Args>(args)...));
}

}  // namespace ingot::cli::trtexec
