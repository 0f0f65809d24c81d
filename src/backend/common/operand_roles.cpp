#include "backend/common/operand_roles.hpp"

#include <algorithm>
#include <ranges>

#include "ops/attention.hpp"
#include "ops/builder.hpp"
#include "ops/elementwise.hpp"
#include "ops/matmul.hpp"
#include "ops/reduction.hpp"
#include "ops/window.hpp"

namespace ingot {
namespace {

/// Homogeneous coordinates in three dimensions have four terms.
constexpr int64_t longest_short_product = 4;

/// Whether a small relative change of an operand can change the result altogether.
bool magnifies_rounding(const Node& node) {
  if (node.inputs.empty() || !is_float(node.inputs[0].dtype())) return false;
  // A cast to 8 bits quantizes, and its operand is about to lose far more.
  if (const auto* cast = node.op.as<Cast>()) return is_integer(cast->to) && size_of(cast->to) > 1;
  const auto* map = node.op.as<Map>();
  if (!map) return false;
  switch (map->fn) {
    case Fn::floor:
    case Fn::ceil:
    case Fn::rem:
    case Fn::floor_div:
    case Fn::floor_mod:
    case Fn::sin:
    case Fn::cos:
    case Fn::tan: return true;
    // A tensor is compared with its own maximum to find where that lies.
    case Fn::equal:
    case Fn::less:
    case Fn::less_equal: return !scalar_of(node.inputs[0]) && !scalar_of(node.inputs[1]);
    default: return false;
  }
}

}  // namespace

bool is_product(const Node& node) { return node.op.is<Conv>() || node.op.is<MatMul>() || node.op.is<Attention>(); }

std::span<const Value> factors_of(const Node& product) {
  return std::span(product.inputs).first(product.op.is<Attention>() ? 3 : 2);
}

bool is_short_product(const Node& node) {
  if (!node.op.is<MatMul>()) return false;
  const Dim& depth = node.inputs[0].shape().back();
  return depth.is_constant() && depth.value() <= longest_short_product;
}

void mark_exact(const Graph& graph, std::unordered_set<Value>& exact) {
  for (const auto& node : graph.nodes() | std::views::reverse) {
    const bool averages = (is_product(*node) && !is_short_product(*node)) || node->op.is<Normalize>();
    const bool passes_on = !node->types.empty() && exact.contains(node->result()) && !averages;
    if (!passes_on && !magnifies_rounding(*node)) continue;
    for (const Value& input : node->inputs) {
      if (is_float(input.dtype())) exact.insert(input);
    }
  }
}

}  // namespace ingot
