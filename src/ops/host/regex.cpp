#include "ops/host/regex.hpp"

#include <re2/re2.h>

namespace ingot {

class CompiledRegex : public RE2 {
 public:
  using RE2::RE2;
};

namespace {

void compile(const std::string& pattern, std::shared_ptr<const CompiledRegex>& compiled) {
  if (compiled && compiled->pattern() == pattern) return;
  auto expression = std::make_shared<const CompiledRegex>(pattern, RE2::Quiet);
  if (!expression->ok()) {
    throw Error({.cause = format("its pattern is not a regular expression: {:?}", expression->error()),
                 .fix = "write it in RE2's syntax"});
  }
  compiled = std::move(expression);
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

}  // namespace ingot
