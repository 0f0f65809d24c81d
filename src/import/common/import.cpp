#include "import/common/import.hpp"

#include <algorithm>
#include <cctype>

#include "ops/host/unicode.hpp"

namespace ingot {

void UnsupportedOps::throw_if_any(std::string_view format_name, const std::set<std::string_view>& fixes) const {
  if (nodes_.empty()) return;
  constexpr size_t names_shown = 3;
  std::string cause = format("the model needs {} {} op type{} that Ingot does not support:", nodes_.size(), format_name,
                             nodes_.size() == 1 ? "" : "s");
  for (const auto& [op_type, names] : nodes_) {
    const size_t shown = std::min(names.size(), names_shown);
    cause += format("\n         {} at '{}'", op_type, fmt::join(std::span(names).first(shown), "', '"));
    if (shown < names.size()) cause += format(" and {} more", names.size() - shown);
  }
  std::string fix = "export the model without them, or name outputs that come before them";
  for (const std::string_view other : fixes) fix = format("{};\n         or {}", other, fix);
  throw UnsupportedError({.cause = cause, .fix = fix}, nodes_);
}

Dim SymbolNames::fresh(std::string_view hint) {
  constexpr size_t longest = 40;
  std::string stem(hint.substr(0, longest));
  std::ranges::replace_if(stem, [](unsigned char c) { return c >= 0x80 || std::isalnum(c) == 0; }, '_');
  if (stem.empty() || std::isalpha(static_cast<unsigned char>(stem.front())) == 0) stem.insert(0, "n");
  std::string name = stem;
  for (int copy = 2; !taken_.insert(name).second; ++copy) name = format("{}_{}", stem, copy);
  return Dim::symbol(name);
}

void require_valid_name(std::string_view name) {
  for (Utf8Reader reader(name); !reader.done();) {
    if (reader.next() != Utf8Reader::malformed) continue;
    throw Error({.cause = format("the name '{}' is not UTF-8, so the file is damaged", name.substr(0, 80)),
                 .fix = "copy or export the model again"});
  }
}

std::string node_source(std::string_view node_name, std::string_view format_name, std::string_view op_type) {
  return format("node '{}' ({} {})", node_name, format_name, op_type);
}

}  // namespace ingot
