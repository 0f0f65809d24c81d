#include <algorithm>
#include <array>

#include "ops/elementwise.hpp"
#include "ops/matmul.hpp"
#include "ops/movement.hpp"
#include "ops/reduction.hpp"
#include "ops/reshape_groups.hpp"
#include "ops/window.hpp"
#include "passes/rules.hpp"

namespace ingot {
namespace {

/// Whether the transpose moves only axes of size 1.
bool keeps_order(const Shape& shape, Ints perm) {
  std::erase_if(perm, [&](int64_t axis) { return shape[axis] == 1; });
  return std::ranges::is_sorted(perm);
}

Value merged_reshape(Builder& b, Value x, const Shape& shape) {
  return b.reshape(x.made_by<Reshape>() ? x.operand(0) : x, shape);
}

/// transpose(transpose(x, p), q) = transpose(x, r), where r[i] = p[q[i]]; and a reshape where that is enough.
Value merged_transpose(Builder& b, Value x, const Ints& perm) {
  if (const auto* inner = x.made_by<Transpose>()) return merged_transpose(b, x.operand(0), permuted(inner->perm, perm));
  return keeps_order(x.shape(), perm) ? merged_reshape(b, x, permuted(x.shape(), perm)) : b.transpose(x, perm);
}

bool transposes_for_free(Value x, const Ints& perm) {
  if (constant_of(x) || keeps_order(x.shape(), perm)) return true;
  if (x.made_by<Broadcast>()) return transposes_for_free(x.operand(0), perm);
  const auto* inner = x.made_by<Transpose>();
  return inner && keeps_order(x.operand(0).shape(), permuted(inner->perm, perm));
}

Value free_transpose(Builder& b, Value x, const Ints& perm) {
  if (!x.made_by<Broadcast>()) return merged_transpose(b, x, perm);
  return b.broadcast_to(free_transpose(b, x.operand(0), perm), permuted(x.shape(), perm));
}

std::optional<Value> merge_transposes(Builder& b, const Match& m) {
  const auto* outer = m.op.as<Transpose>();
  if (!outer || !(m.inputs[0].made_by<Transpose>() || keeps_order(m.inputs[0].shape(), outer->perm)))
    return std::nullopt;
  return merged_transpose(b, m.inputs[0], outer->perm);
}

std::optional<Value> merge_reshapes(Builder& b, const Match& m) {
  if (!m.op.is<Reshape>() || !(m.inputs[0].made_by<Reshape>() || m.inputs[0].type() == m.type)) return std::nullopt;
  return merged_reshape(b, m.inputs[0], m.type.shape);
}

/// The op that does to x what the match does to transpose(x, perm).
std::optional<Op> before_transpose(const Match& m, const Ints& perm) {
  const Ints back = inverse_permutation(perm);
  if (m.op.is<Map>() || m.op.is<Cast>()) return m.op;
  if (const auto* op = m.op.as<Reduce>()) return Reduce{op->fn, normalized_axes(permuted(perm, op->axes), perm.size())};
  if (const auto* op = m.op.as<Softmax>()) return Softmax{perm[op->axis]};
  if (const auto* op = m.op.as<Normalize>()) {
    return Normalize{normalized_axes(permuted(perm, op->axes), perm.size()), op->epsilon, op->centered};
  }
  if (const auto* op = m.op.as<Concat>()) return Concat{perm[op->axis]};
  if (const auto* op = m.op.as<Broadcast>()) return Broadcast{permuted(op->shape, back)};
  if (const auto* op = m.op.as<Pad>()) return Pad{permuted(op->before, back), permuted(op->after, back)};
  if (const auto* op = m.op.as<Gather>(); op && m.inputs[1].rank() == 1) return Gather{perm[op->axis]};
  if (const auto* op = m.op.as<Slice>()) {
    return Slice{permuted(op->starts, back), permuted(op->steps, back), permuted(op->sizes, back)};
  }
  return std::nullopt;
}

/// f(transpose(x), ...) = transpose(f'(x, ...)), if the other operands follow at no cost.
std::optional<Value> sink_transpose(Builder& b, const Match& m) {
  Values inputs = m.inputs;
  const auto laid_out = std::span(inputs).first(m.op.is<Pad>() || m.op.is<Gather>() ? 1 : inputs.size());
  const auto leader = std::ranges::find_if(laid_out, [](Value x) { return x.made_by<Transpose>() != nullptr; });
  if (leader == laid_out.end()) return std::nullopt;
  const Ints perm = leader->made_by<Transpose>()->perm;
  const Ints back = inverse_permutation(perm);
  const auto op = before_transpose(m, perm);
  if (!op || !std::ranges::all_of(laid_out, [&](Value x) { return transposes_for_free(x, back); })) return std::nullopt;
  for (Value& input : laid_out) input = free_transpose(b, input, back);
  return merged_transpose(b, b.emit(*op, inputs), perm);
}

/// Whether an elementwise op on `x` could join the epilogue of a heavy op.
bool ends_epilogue(Value x, int depth = 6) {
  const Op& op = x.node->op;
  if (op.is<Conv>() || op.is<MatMul>() || op.is<Pool>() || op.is<Reduce>() || op.is<Normalize>()) return true;
  return depth > 0 && (op.is<Map>() || op.is<Cast>()) && std::ranges::any_of(x.node->inputs, [&](Value input) {
           return input.shape() == x.shape() && ends_epilogue(input, depth - 1);
         });
}

Value untransposed(Value x) { return x.made_by<Transpose>() ? x.operand(0) : x; }

/// The shape that an operand broadcast to `to` needs in order to broadcast to `from` instead.
std::optional<Shape> before_reshape(std::span<const Dim> operand, const Shape& from, const Shape& to) {
  Shape shape;
  for (const ReshapeGroup& group : reshape_groups(from, to)) {
    const auto part = operand.first(group.to.size());
    operand = operand.subspan(part.size());
    if (std::ranges::all_of(part, [](const Dim& size) { return size == 1; })) {
      shape.resize(shape.size() + group.from.size(), 1);
    } else if (std::ranges::equal(part, group.to) && element_count(part) == element_count(group.from)) {
      shape.insert(shape.end(), group.from.begin(), group.from.end());
    } else {
      return std::nullopt;
    }
  }
  return shape;
}

/// f(reshape(x), ...) = reshape(f(x, ...)), where that lets f join the epilogue that makes x.
std::optional<Value> sink_reshape(Builder& b, const Match& m) {
  if (!m.op.is<Map>() && !m.op.is<Cast>()) return std::nullopt;
  const auto fills = [&](Value x) { return x.shape() == m.type.shape; };
  const auto leader = std::ranges::find_if(
      m.inputs, [&](Value x) { return fills(x) && x.made_by<Reshape>() && ends_epilogue(untransposed(x.operand(0))); });
  if (leader == m.inputs.end() ||
      std::ranges::any_of(m.inputs, [&](Value x) { return fills(x) && ends_epilogue(x); })) {
    return std::nullopt;
  }
  const Shape& from = leader->operand(0).shape();
  Values inputs;
  for (const Value& input : m.inputs) {
    const auto shape = fills(input) ? from : before_reshape(input.shape(), from, m.type.shape);
    if (!shape) return std::nullopt;
    inputs.push_back(merged_reshape(b, input, *shape));
  }
  return b.reshape(b.emit(m.op, inputs), m.type.shape);
}

/// flatten(transpose(x)) @ w = flatten(x) @ w', with the rows of w reordered.
std::optional<Value> transpose_into_weights(Builder& b, const Match& m) {
  if (!m.op.is<MatMul>() || m.type.rank() != 2 || !constant_of(m.inputs[1]) || !m.inputs[0].made_by<Reshape>()) {
    return std::nullopt;
  }
  const Value moved = m.inputs[0].operand(0);
  const auto* transpose = moved.made_by<Transpose>();
  if (!transpose || transpose->perm.front() != 0) return std::nullopt;
  Shape rows = moved.shape();
  rows.front() = 1;
  if (!is_static(rows) || element_count(rows) != m.inputs[1].shape().front()) return std::nullopt;
  rows.push_back(m.type.shape.back());
  Ints back = inverse_permutation(transpose->perm);
  back.push_back(std::ssize(back));
  const Value weights = b.reshape(b.transpose(b.reshape(m.inputs[1], rows), back), m.inputs[1].shape());
  return b.matmul(b.reshape(moved.operand(0), m.inputs[0].shape()), weights);
}

constexpr auto rules =
    std::to_array<Rule>({merge_transposes, merge_reshapes, sink_transpose, sink_reshape, transpose_into_weights});

}  // namespace

std::span<const Rule> layout_rules() { return rules; }

std::span<const Rule> merging_rules() { return std::span(rules).first(2); }

}  // namespace ingot
