// Regular expressions in RE2's syntax. The shape rule compiles the pattern, so that no call has to.
#pragma once

#include "ops/host/support.hpp"

namespace ingot {

class CompiledRegex;

/// Whether each string matches as a whole.
struct RegexMatch {
  static constexpr std::string_view name = "regex_match";
  static constexpr Nature nature = Nature::interpreted;
  std::string pattern;
  mutable std::shared_ptr<const CompiledRegex> compiled = {};
  Fields fields() { return {{"pattern", &pattern}}; }
  Type infer(const Inference& in) const;
  Tensor evaluate(const Evaluation& in) const;
};

struct RegexReplace {
  static constexpr std::string_view name = "regex_replace";
  static constexpr Nature nature = Nature::interpreted;
  std::string pattern;
  std::string rewrite;  ///< \1 stands for the first group, and so on.
  bool replaces_all = true;
  mutable std::shared_ptr<const CompiledRegex> compiled = {};
  Fields fields() { return {{"pattern", &pattern}, {"rewrite", &rewrite}, {"replaces_all", &replaces_all}}; }
  Type infer(const Inference& in) const;
  Tensor evaluate(const Evaluation& in) const;
};

/// (strings[n]) gives rows of tokens; see RowsResult. They are the longest matches of the one pattern, or else what is
/// left between the matches of each pattern in turn.
struct RegexTokens {
  static constexpr std::string_view name = "regex_tokens";
  static constexpr Nature nature = Nature::interpreted;
  Tensor patterns;
  bool separates = false;
  int64_t min_characters = 1;  ///< Shorter tokens are dropped.
  Shape defines = {};
  mutable std::vector<std::shared_ptr<const CompiledRegex>> compiled = {};
  Fields fields() {
    return {
        {"patterns", &patterns}, {"separates", &separates}, {"min_characters", &min_characters}, {"defines", &defines}};
  }
  Types infer(const Inference& in) const;
  Tensors evaluate(const Evaluation& in) const;
};

}  // namespace ingot
