#pragma once

#include <string>
#include <string_view>

namespace ingot {

/// `text` with an escape such as \x1b or \u202e in place of whatever could steer a terminal, start a line or reorder
/// what is around it, and of bytes that are not UTF-8. Names from a model go through it before people see them.
std::string plain_text(std::string_view text);

/// The same for each line.
std::string plain_lines(std::string_view text);

}  // namespace ingot
