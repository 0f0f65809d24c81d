#include "base/padded_strings.hpp"

#include <utf8proc.h>

#include <array>
#include <cstring>

#include "base/error.hpp"

namespace ingot {
namespace {

std::string utf8_of(std::string_view utf32) {
  std::string text;
  for (std::size_t at = 0; at + 4 <= utf32.size(); at += 4) {
    std::int32_t code = 0;
    std::memcpy(&code, &utf32[at], 4);
    if (!utf8proc_codepoint_valid(code)) {
      throw Error({.cause = "one of its strings is not valid Unicode", .fix = "pass that string as bytes"});
    }
    std::array<std::uint8_t, 4> bytes{};
    text.append(reinterpret_cast<const char*>(bytes.data()), utf8proc_encode_char(code, bytes.data()));
  }
  return text;
}

}  // namespace

std::vector<std::string> unpad_strings(std::string_view elements, std::size_t count, bool is_utf32) {
  std::vector<std::string> strings;
  strings.reserve(count);
  for (std::size_t i = 0; i < count; ++i) {
    const std::size_t width = elements.size() / count;
    const std::string_view padded = elements.substr(i * width, width);
    const std::size_t length = padded.find_last_not_of('\0') + 1;
    strings.push_back(is_utf32 ? utf8_of(padded.substr(0, (length + 3) / 4 * 4))
                               : std::string(padded.substr(0, length)));
  }
  return strings;
}

}  // namespace ingot
