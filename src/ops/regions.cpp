#include "ops/regions.hpp"

#include <algorithm>

#include "ir/evaluate.hpp"

namespace ingot {
namespace {

const Type& flag_type() {
  static const Type type{DType::boolean, {}};
  return type;
}

Types call(const Region& region, std::span<const Type> arguments) {
  require(region != nullptr, "a region is missing");
  const Types parameters = types_of(region->parameters());
  require(std::ranges::equal(parameters, arguments), "the region takes {} but is given {}", parameters, arguments);
  return types_of(region->outputs);
}

}  // namespace

Types If::infer(const Inference& in) const {
  require(in[0] == flag_type(), "the condition is {} but must be one boolean", in[0]);
  Types results = call(then_region, in.inputs.subspan(1));
  const Types others = call(else_region, in.inputs.subspan(1));
  require(results == others, "one branch gives {} and the other {}", results, others);
  return results;
}

Tensors If::evaluate(const Evaluation& in) const {
  return ingot::evaluate(*in[0].data<bool>() ? *then_region : *else_region, in.inputs.subspan(1), in.bindings);
}

Types While::infer(const Inference& in) const {
  const Types verdict = call(condition, in.inputs);
  require(verdict == Types{flag_type()}, "the condition gives {} but must give one boolean", verdict);
  Types results = call(body, in.inputs);
  require(std::ranges::equal(results, in.inputs), "the loop turns {} into {}", in.inputs, results);
  return results;
}

Tensors While::evaluate(const Evaluation& in) const {
  Tensors state(in.inputs.begin(), in.inputs.end());
  while (*ingot::evaluate(*condition, state, in.bindings).front().data<bool>()) {
    state = ingot::evaluate(*body, state, in.bindings);
  }
  return state;
}

Types Fused::infer(const Inference& in) const { return call(body, in.inputs); }

Tensors Fused::evaluate(const Evaluation& in) const { return ingot::evaluate(*body, in.inputs, in.bindings); }

}  // namespace ingot
