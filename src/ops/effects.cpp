#include "ops/effects.hpp"

#include <algorithm>
#include <random>

namespace ingot {

Types ReadSize::infer(const Inference& in) const {
  require(is_integer(in[0].dtype) && element_count(in[0].shape) == 1, "a size must be one integer, not {}", in[0]);
  require(defines.size() == (may_be_negative ? 2 : 1), "the size needs a symbol for each sign");
  Types types;
  for (const Dim& part : defines) types.push_back({DType::boolean, {part, 0}});
  return types;
}

Tensors ReadSize::evaluate(const Evaluation& in) const {
  const int64_t value = std::clamp(in[0].to_vector<int64_t>().front(), -max_extent, max_extent);
  require(value >= 0 || may_be_negative, "a size is {}, but cannot be negative", value);
  Tensors parts = {Tensor(DType::boolean, {std::max<int64_t>(value, 0), 0})};
  if (may_be_negative) parts.push_back(Tensor(DType::boolean, {std::max<int64_t>(-value, 0), 0}));
  return parts;
}

Types Require::infer(const Inference& /*in*/) const {
  require(!margin_and_values.empty(), "a check needs a margin");
  return {};
}

Tensors Require::evaluate(const Evaluation& in) const {
  if (margin_and_values.front().evaluate(in.bindings) >= 0) return {};
  Check{margin_and_values.front(), cause, {margin_and_values.begin() + 1, margin_and_values.end()}, {}}.enforce(
      in.bindings);
  return {};
}

Type Assert::infer(const Inference& in) {
  require(in[0] == Type{DType::boolean, {}}, "the condition is {} but must be one boolean", in[0]);
  return in[0];
}

Tensor Assert::evaluate(const Evaluation& in) const {
  if (*in[0].data<bool>()) return in[0];
  throw Error(
      {.cause = message.empty() ? "the model's own assertion does not hold" : format("the model asserts: {}", message),
       .fix = "check the values of the inputs"});
}

Type ReadState::infer(const Inference& in) const {
  Type type = in[0];
  require(defines.size() <= std::min<size_t>(type.rank(), 1), "only the leading size of {} can change", type);
  std::ranges::copy(defines, type.shape.begin());
  return type;
}

Tensor Seed::evaluate(const Evaluation& /*in*/) {
  thread_local std::mt19937_64 generator(std::random_device{}());
  return Tensor::of<std::uint64_t>({}, {generator()});
}

}  // namespace ingot
