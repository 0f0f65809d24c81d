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
  require(std::ranges::equal(results, others, have_same_kind), "one branch gives {} and the other {}", results, others);
  auto next = defines.begin();
  for (size_t i = 0; i < results.size(); ++i) {
    for (size_t axis = 0; axis < results[i].rank(); ++axis) {
      if (results[i].shape[axis] == others[i].shape[axis]) continue;
      require(next != defines.end(), "one branch gives {} and the other {}", results[i], others[i]);
      results[i].shape[axis] = *next++;
    }
  }
  return results;
}

Tensors If::evaluate(const Evaluation& in) const {
  return ingot::evaluate(*in[0].data<bool>() ? *then_region : *else_region, in.inputs.subspan(1), in.bindings);
}

Types While::infer(const Inference& in) const {
  require(body != nullptr, "a region is missing");
  Types state = types_of(body->parameters());
  const Types verdict = call(condition, state);
  require(verdict == Types{flag_type()}, "the condition gives {} but must give one boolean", verdict);
  const auto admits = [&](const Type& wanted, const Type& given) {
    return have_same_kind(wanted, given) &&
           std::ranges::equal(wanted.shape, given.shape, [&](const Dim& a, const Dim& b) {
             return a == b || std::ranges::find(defines, a) != defines.end();
           });
  };
  require(std::ranges::equal(state, in.inputs, admits), "the loop takes {} but is given {}", state, in.inputs);
  const Types next = types_of(body->outputs);
  state.resize(std::min(state.size(), next.size()));
  require(std::ranges::equal(state, next, admits), "the loop turns {} into {}", state, next);
  return state;
}

Tensors While::evaluate(const Evaluation& in) const {
  Tensors operands(in.inputs.begin(), in.inputs.end());
  Bindings bindings = in.bindings;
  while (true) {
    for (size_t i = 0; i < in.results.size(); ++i) bind_defined(defines, in.results[i], operands[i].shape(), bindings);
    if (!*ingot::evaluate(*condition, operands, bindings).front().data<bool>()) break;
    std::ranges::move(ingot::evaluate(*body, operands, bindings), operands.begin());
  }
  operands.resize(in.results.size());
  return operands;
}

Types Fused::infer(const Inference& in) const { return call(body, in.inputs); }

Tensors Fused::evaluate(const Evaluation& in) const { return ingot::evaluate(*body, in.inputs, in.bindings); }

}  // namespace ingot
