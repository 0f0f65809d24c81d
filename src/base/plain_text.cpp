#include "base/plain_text.hpp"

#include <utf8proc.h>

#include "base/error.hpp"

namespace ingot {
namespace {

bool is_visible(utf8proc_int32_t letter) {
  const utf8proc_category_t category = utf8proc_category(letter);
  return category != UTF8PROC_CATEGORY_CC && category != UTF8PROC_CATEGORY_CF && category != UTF8PROC_CATEGORY_ZL &&
         category != UTF8PROC_CATEGORY_ZP;
}

}  // namespace

std::string plain_text(std::string_view text) {
  std::string shown;
  while (!text.empty()) {
    const auto* bytes = reinterpret_cast<const utf8proc_uint8_t*>(text.data());
    utf8proc_int32_t letter = 0;
    const utf8proc_ssize_t length = utf8proc_iterate(bytes, std::ssize(text), &letter);
    if (length > 0 && is_visible(letter)) {
      shown += text.substr(0, length);
    } else {
      shown += length > 1 ? format("\\u{:04x}", letter) : format("\\x{:02x}", *bytes);
    }
    text.remove_prefix(std::max<utf8proc_ssize_t>(length, 1));
  }
  return shown;
}

std::string plain_lines(std::string_view text) {
  std::string shown;
  for (size_t end = 0; (end = text.find('\n')) != std::string_view::npos; text.remove_prefix(end + 1))
    shown += plain_text(text.substr(0, end)) + '\n';
  return shown + plain_text(text);
}

}  // namespace ingot
