#include "ops/attention.hpp"
#include "passes/rules.hpp"

namespace ingot {

std::optional<Value> expand_attention(Builder& b, const Match& m) {
  const auto* op = m.op.as<Attention>();
  return op ? std::optional(expanded_attention(b, *op, m.inputs)) : std::nullopt;
}

}  // namespace ingot
