// Operands are brought into shape by small graphs. One over constants is evaluated once; any other becomes a loop.
#include <algorithm>

#include "backend/cuda/codegen/gemm.hpp"
#include "backend/cuda/codegen/loop_kernel.hpp"
#include "ops/builder.hpp"
#include "ops/window.hpp"
#include "passes/rewrite.hpp"

namespace ingot::cuda {
namespace {

/// The part of the body that makes `operand`, with `finish` applied to it. The parameters stay the same.
Graph operand_graph(const Graph& body, Value operand, const std::function<Value(Builder&, Value)>& finish) {
  Graph graph;
  Builder b(graph, Builder::Role::pass);
  ValueMap mapped;
  for (const auto& node : body.nodes()) mapped.copy(*node, mapped(node->inputs), graph);
  graph.outputs = {finish(b, mapped[operand])};
  graph.remove_dead_nodes();
  return graph;
}

/// The right operand as [batch, columns, depth].
Value as_matrices(Builder& b, const Gemm& gemm, Value right) {
  if (!gemm.anchor->op.is<Conv>()) {
    Shape shape = gemm.anchor->result().shape();
    shape[shape.size() - 2] = gemm.sizes.depth;
    right = b.move_axis(gemm.sizes.batch == 1 ? right : b.broadcast_to(right, shape), -1, -2);
  }
  return b.reshape(right, {gemm.sizes.batch, gemm.sizes.columns, gemm.sizes.depth});
}

Value pack(Builder& b, const Gemm& gemm, Value right) {
  const auto& [batch, rows, columns, depth] = gemm.sizes;
  const Value padded = b.pad(as_matrices(b, gemm, right), {0, 0, 0},
                             {0, gemm.padded_columns() - columns, gemm.stored_depth() - depth}, 0.0);
  // Stored column 8j + 2q + e of each group is true column 8q + 2j + e: see gemm_common.cuh.
  const Dim groups = batch * (gemm.padded_columns() / group_columns);
  return b.transpose(b.reshape(padded, {groups, 4, 4, 2, gemm.stored_depth()}), {0, 2, 1, 3, 4});
}

std::optional<size_t> input_slot(const Gemm& gemm, Value operand) {
  const Values& parameters = gemm.problem.body->parameters();
  const auto found = std::ranges::find(parameters, operand);
  return found == parameters.end() ? std::nullopt : std::optional<size_t>(found - parameters.begin());
}

}  // namespace

bool has_dense_left(const Gemm& gemm) {
  const auto slot = input_slot(gemm, gemm.anchor->inputs[0]);
  return slot && gemm.problem.slots[*slot].dtype == gemm.element;
}

size_t GemmOperands::add_extra(Extra extra) {
  slots_.push_back({.dtype = extra.type.dtype,
                    .is_constant = extra.packing != nullptr,
                    .is_narrowed = extra.type.dtype == DType::f16});
  tactic_.extras.push_back(std::move(extra));
  return slots_.size() - 1;
}

size_t GemmOperands::scratch(Type type) { return add_extra({std::move(type)}); }

/// The store does the narrowing, and so checks it.
size_t GemmOperands::computed(const Graph& body) {
  const size_t slot = scratch({gemm_.element, body.outputs.front().shape()});
  std::ranges::move(write_loop_kernels(body, slots_, slot, gemm_.problem.target, gemm_.profile),
                    std::back_inserter(tactic_.kernels));
  return slot;
}

size_t GemmOperands::packed_right() {
  const Value right = gemm_.anchor->inputs[1];
  const auto slot = input_slot(gemm_, right);
  const bool is_constant = slot && slots_[*slot].is_constant && gemm_.sizes.batch.is_constant();
  Graph packing = operand_graph(*gemm_.problem.body, right, [&](Builder& b, Value operand) {
    const Value packed = pack(b, gemm_, operand);
    return is_constant ? b.cast(packed, gemm_.element) : packed;
  });
  if (!is_constant) return computed(packing);
  const Type type = packing.outputs.front().type();
  return add_extra({type, std::make_shared<const Graph>(std::move(packing))});
}

size_t GemmOperands::dense_left() {
  const Value left = gemm_.anchor->inputs[0];
  if (has_dense_left(gemm_)) return input_slot(gemm_, left).value();
  return computed(operand_graph(*gemm_.problem.body, left, [](Builder& /*b*/, Value operand) { return operand; }));
}

Tactic GemmOperands::finish(std::vector<Kernel> kernels) && {
  std::ranges::move(kernels, std::back_inserter(tactic_.kernels));
  return std::move(tactic_);
}

}  // namespace ingot::cuda
