// Assertions, and the ops that only print.
#include <algorithm>

#include "import/tf/translator.hpp"
#include "ops/effects.hpp"

namespace ingot::tf {
namespace {

std::string one_short_line(std::string text) {
  constexpr size_t longest = 300;
  std::ranges::replace_if(text, [](unsigned char c) { return c < ' ' || c > '~'; }, ' ');
  text.erase(std::unique(text.begin(), text.end(), [](char a, char b) { return a == ' ' && b == ' '; }), text.end());
  text.erase(text.find_last_not_of(" :") + 1);
  text.erase(0, text.find_first_not_of(' '));
  return text.size() > longest ? text.substr(0, longest) + "..." : text;
}

/// The constant strings among what the node would print, less the labels of the tensors, which are left out.
std::string message_of(const TfNode& n) {
  Names parts;
  for (const Datum& datum : std::span(n.data()).subspan(1)) {
    const auto* value = std::get_if<Value>(&datum);
    const Tensor* tensor = value ? constant_of(*value) : nullptr;
    if (!tensor || tensor->type() != Type{DType::string, {}}) continue;
    if (const std::string_view part = tensor->strings().front(); !part.ends_with(") = ")) parts.push_back(part);
  }
  return one_short_line(format("{}", fmt::join(parts, " ")));
}

Outcome assert_that(Translator& t, Value condition, const std::string& message) {
  const auto truth = contents_of(condition);
  // An assertion that cannot hold is no fault in a branch, which may never run.
  if (!truth || (truth->front() == 0 && t.is_in_region())) return {.guards = {t.b.emit(Assert{message}, {condition})}};
  t.b.checks.non_negative(truth->front() - 1,
                          message.empty() ? "the model's own assertion does not hold" : "the model asserts: " + message,
                          {});
  return {};
}

Outcome assertion(Translator& t, TfNode& n) {
  n.waive({"summarize"});
  if (has_failed(n.datum(0))) return {.blocked = n.datum(0)};
  return assert_that(t, t.b.reshape(n.input(0), {}), message_of(n));
}

Outcome check_numerics(Translator& t, TfNode& n) {
  if (has_failed(n.datum(0))) return {.blocked = n.datum(0)};
  const Value x = n.input(0);
  const Value is_finite = t.b.less(t.b.apply(Fn::abs, {x}), std::numeric_limits<double>::infinity());
  const Names given = n.attribute("message").texts;
  assert_that(t, t.b.reduce(Fn::min, is_finite, first_integers(x.rank()), false),
              one_short_line(format("a tensor holds no NaN or infinity: {}", fmt::join(given, ""))));
  return {{x}};
}

/// An engine prints nothing, so what would be printed need not even be supported.
Outcome print(Translator& /*t*/, TfNode& n) {
  n.waive({"end", "first_n", "message", "output_stream", "summarize"});
  return n.definition().op == "Print" ? Outcome{{n.datum(0)}} : Outcome{};
}

constexpr FlowOp rows[] = {
    {"Assert", assertion}, {"CheckNumerics", check_numerics}, {"CheckNumericsV2", check_numerics}, {"Print", print},
    {"PrintV2", print},
};

}  // namespace

std::span<const FlowOp> debugging_ops() { return rows; }

}  // namespace ingot::tf
