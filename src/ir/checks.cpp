#include "ir/checks.hpp"

#include <algorithm>

namespace ingot {
namespace {

/// In a cause, this starts the advice that replaces the usual one.
constexpr std::string_view own_fix = "; fix: ";

Error violation(const Check& check, const Bindings& bindings) {
  std::string cause = check.cause;
  for (const Dim& value : check.values) {
    if (const size_t at = cause.find("{}"); at != std::string::npos) cause.replace(at, 2, value.bind(bindings).text());
  }
  const size_t end = cause.find(own_fix);
  return Error({.where = check.source,
                .cause = cause.substr(0, end),
                .fix = end == std::string::npos ? "check the shapes of the model's inputs, and the order of their axes"
                                                : cause.substr(end + own_fix.size())});
}

}  // namespace

void Check::enforce(const Bindings& bindings) const {
  if (margin.evaluate(bindings) < 0) throw violation(*this, bindings);
}

void Checks::non_negative(const Dim& margin, std::string_view cause, Shape values) {
  const Bounds range = margin.bounds();
  if (range.low >= 0) return;
  Check check{margin, std::string(cause), std::move(values), source};
  if (range.high < 0) throw violation(check, {});
  if (std::ranges::find(pending, margin, &Check::margin) == pending.end()) pending.push_back(std::move(check));
}

void Checks::equal(const Dim& a, const Dim& b, std::string_view cause) {
  if (a != b) non_negative(min(a - b, b - a), cause, {a, b});
}

}  // namespace ingot
