// Operands are brought into shape by small graphs. One over constants is evaluated once; any other becomes a loop.
#include "backend/cuda/codegen/operands.hpp"

#include <algorithm>

#include "backend/cuda/codegen/loop_kernel.hpp"

#include "ops/movement.hpp"
#include "passes/rewrite.hpp"
#include "passes/strided_view.hpp"

namespace ingot::cuda {

std::optional<size_t> input_slot(const Problem& problem, Value value) {
  const Values& parameters = problem.body->parameters();
  const auto found = std::ranges::find(parameters, value);
  return found == parameters.end() ? std::nullopt : std::optional<size_t>(found - parameters.begin());
}

bool is_constant_input(const Problem& problem, Value value) {
  if (const auto slot = input_slot(problem, value)) return problem.slots[*slot].is_constant;
  bool has_symbols = false;
  for_each_symbol(value.node->op, [&](const Atom& /*symbol*/) { has_symbols = true; });
  return !has_symbols &&
         std::ranges::all_of(value.node->inputs, [&](Value input) { return is_constant_input(problem, input); });
}

std::optional<WordRows> rows_in_place(const Problem& problem, Value value, DType dtype) {
  const int64_t word = 16 / static_cast<int64_t>(size_of(dtype));
  const auto view = strided_view(value);
  const auto slot = view ? input_slot(problem, view->base) : std::nullopt;
  if (!slot || problem.slots[*slot].dtype != dtype || view->strides.back() != 1) return std::nullopt;
  bool repeats = false;
  for (Value moved = value; moved != view->base; moved = moved.operand(0))
    repeats |= moved.made_by<Broadcast>() != nullptr;
  if (repeats) return std::nullopt;
  WordRows rows{*slot, value.shape(), view->start, {}};
  for (size_t axis = 0; axis + 1 < value.rank(); ++axis) {
    const Dim& stride = rows.strides.emplace_back(rows.shape[axis] == 1 ? word : view->strides[axis]);
    if (!provably_non_negative(stride) || !stride.divisible_by(word)) return std::nullopt;
  }
  return rows.offset.divisible_by(word) && rows.shape.back().divisible_by(word) ? std::optional(rows) : std::nullopt;
}

size_t Operands::add_extra(Extra extra) {
  slots_.push_back({.dtype = extra.type.dtype,
                    .is_constant = extra.packing != nullptr,
                    .is_narrowed = extra.type.dtype == DType::f16});
  tactic_.extras.push_back(std::move(extra));
  return slots_.size() - 1;
}

size_t Operands::arranged(Value value, DType dtype, const Arrange& arrange) {
  Graph graph;
  Builder b(graph, Builder::Role::pass);
  ValueMap mapped;
  for (const auto& node : problem_.body->nodes()) mapped.copy(*node, mapped(node->inputs), graph);
  const Value result = arrange(b, mapped[value]);
  const Type type{dtype, result.shape()};
  const bool is_constant = is_constant_input(problem_, value) && is_static(type.shape);
  // Otherwise the store does the narrowing, and so checks it.
  graph.outputs = {is_constant ? b.cast(result, dtype) : result};
  graph.remove_dead_nodes();
  if (is_constant) return add_extra({type, std::make_shared<const Graph>(std::move(graph))});
  const size_t slot = scratch(type);
  std::ranges::move(write_loop_kernels(graph, slots_, slot, problem_.target, profile_),
                    std::back_inserter(tactic_.kernels));
  return slot;
}

Tactic Operands::finish(std::vector<Kernel> kernels) && {
  std::ranges::move(kernels, std::back_inserter(tactic_.kernels));
  return std::move(tactic_);
}

}  // namespace ingot::cuda
