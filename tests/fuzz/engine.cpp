// The input is an engine file, or else its sections between separators, which are sealed so that the checksums hold.
// Decoding compiles nothing, and leaves the stored kernels as bytes.
#include <algorithm>

#include "fuzzing.hpp"
#include "runtime/engine_file.hpp"

namespace ingot::fuzz {
namespace {

constexpr std::string_view separator = "\n--section--\n";

std::string sealed(std::string_view rest) {
  std::vector<std::string_view> sections;
  for (std::size_t end = 0; end != std::string_view::npos;) {
    end = rest.find(separator);
    rest.remove_prefix(std::min(sections.emplace_back(rest.substr(0, end)).size() + separator.size(), rest.size()));
  }
  std::string file;
  write_sections([&](auto pieces) { file = format("{}", fmt::join(pieces, "")); }, sections);
  return file;
}

}  // namespace

void read_input(std::string_view bytes) {
  const bool is_in_sections = bytes.find(separator) != std::string_view::npos;
  decode_engine_file(is_in_sections ? aligned_copy(sealed(bytes)) : aligned_copy(bytes));
}

}  // namespace ingot::fuzz
