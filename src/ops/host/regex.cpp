#include "ops/host/regex.hpp"

#include <re2/re2.h>

#include "ops/host/unicode.hpp"

namespace ingot {

class CompiledRegex : public RE2 {
 public:
  using RE2::RE2;
};

namespace {

void compile(const std::string& pattern, std::shared_ptr<const CompiledRegex>& compiled, bool prefers_longest = false) {
  if (compiled && compiled->pattern() == pattern) return;
  RE2::Options options(RE2::Quiet);
  options.set_longest_match(prefers_longest);
  auto expression = std::make_shared<const CompiledRegex>(pattern, options);
  if (!expression->ok()) {
    throw Error({.cause = format("its pattern is not a regular expression: {:?}", expression->error()),
                 .fix = "write it in RE2's syntax"});
  }
  compiled = std::move(expression);
}

using Pieces = std::vector<std::string_view>;

bool has_characters(std::string_view text, int64_t count) {
  for (Utf8Reader reader(text); count > 0 && !reader.done(); --count) reader.next();
  return count <= 0;
}

/// Visits each match of at least `least` characters, which is 1 or more.
template <class Visit>
void for_each_match(const RE2& pattern, std::string_view text, int64_t least, Visit&& visit) {
  re2::StringPiece found;
  for (size_t at = 0; at < text.size() && pattern.Match(text, at, text.size(), RE2::UNANCHORED, &found, 1);) {
    const std::string_view match(found.data(), found.size());
    at = match.data() - text.data();
    if (has_characters(match, least)) {
      visit(match);
      at += match.size();
    } else if (Utf8Reader reader(text.substr(at)); !reader.done()) {
      reader.next();
      at += reader.offset();
    }
  }
}

Pieces separated(const Pieces& whole, const RE2& separator, int64_t least) {
  Pieces pieces;
  for (const std::string_view text : whole) {
    const auto* start = text.begin();
    const auto cut_at = [&](std::string_view match) {
      if (const std::string_view piece(start, match.begin()); has_characters(piece, least)) pieces.push_back(piece);
      start = match.end();
    };
    for_each_match(separator, text, 1, cut_at);
    cut_at(text.substr(text.size()));
  }
  return pieces;
}

}  // namespace

Type RegexMatch::infer(const Inference& in) const {
  compile(pattern, compiled);
  return {DType::boolean, require_strings(in[0]).shape};
}

Tensor RegexMatch::evaluate(const Evaluation& in) const {
  return map_strings(in[0], [this](std::string_view text) { return RE2::FullMatch(text, *compiled); });
}

Type RegexReplace::infer(const Inference& in) const {
  compile(pattern, compiled);
  return require_strings(in[0]);
}

Tensor RegexReplace::evaluate(const Evaluation& in) const {
  std::string edited;
  return rewrite_strings(in[0], [&](std::string_view text, std::string& out) {
    edited = text;
    if (replaces_all) {
      RE2::GlobalReplace(&edited, *compiled, rewrite);
    } else {
      RE2::Replace(&edited, *compiled, rewrite);
    }
    out += edited;
  });
}

Types RegexTokens::infer(const Inference& in) const {
  require_strings(patterns.type(), 1);
  require(separates ? patterns.size() > 0 : patterns.size() == 1, "it cannot take {} patterns", patterns.size());
  require(min_characters > 0, "a token has at least one character, not {}", min_characters);
  compiled.resize(patterns.size());
  for (size_t i = 0; i < compiled.size(); ++i) compile(std::string(patterns.strings()[i]), compiled[i], true);
  return rows_types(DType::string, require_strings(in[0], 1).shape[0], defines);
}

Tensors RegexTokens::evaluate(const Evaluation& in) const {
  Pieces tokens;
  Ints splits = {0};
  for (const std::string_view text : in[0].strings()) {
    if (separates) {
      Pieces pieces = {text};
      for (const auto& separator : compiled) pieces = separated(pieces, *separator, min_characters);
      tokens.insert(tokens.end(), pieces.begin(), pieces.end());
    } else {
      for_each_match(*compiled.front(), text, min_characters, [&](std::string_view match) { tokens.push_back(match); });
    }
    splits.push_back(std::ssize(tokens));
  }
  return rows_results(vector_of(tokens), splits);
}

}  // namespace ingot
