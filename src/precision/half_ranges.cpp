#include "precision/half_ranges.hpp"

#include <algorithm>
#include <cmath>

#include "backend/common/narrowing.hpp"
#include "backend/common/operand_roles.hpp"
#include "ops/builder.hpp"
#include "ops/movement.hpp"
#include "ops/reduction.hpp"
#include "precision/intervals.hpp"

namespace ingot::precision {
namespace {

/// Real inputs may drive a tensor this many times further than the samples did.
constexpr double headroom = 4;

Value before_rearranging(Value x) {
  return x.made_by<Reshape>() || x.made_by<Transpose>() ? before_rearranging(x.operand(0)) : x;
}

}  // namespace

HalfRanges::HalfRanges(const Graph& graph) {
  for_each_graph(graph, [&](const Graph& part) { watch(part); });
}

void HalfRanges::watch(const Graph& graph) {
  std::unordered_map<Value, Sources> multipliers;
  std::unordered_set<Value> logits;  // These stay wide anyway, and masks make them huge.
  for (const auto& node : graph.nodes()) {
    const size_t factors = is_product(*node) ? factors_of(*node).size() : 0;
    for (size_t i = 0; i < node->inputs.size() && (factors > 0 || node->op.is<Softmax>()); ++i) {
      const Value operand = before_rearranging(node->inputs[i]);
      if (i < factors) {
        multipliers[operand].insert(node->source);
      } else {
        logits.insert(operand);
      }
    }
  }
  const auto stored = stored_nodes(graph);
  const auto after_products = nodes_after_products(graph);
  const auto before_products = nodes_before(graph, is_product);
  const Intervals intervals(graph);
  for (const auto& node : graph.nodes()) {
    for (size_t i = 0; i < node->types.size(); ++i) {
      const Value value = node->result(i);
      if (value.dtype() != DType::f32 || constant_of(value)) continue;
      const bool lies_between = stored.contains(node.get()) && after_products.contains(node.get()) &&
                                before_products.contains(node.get()) && !logits.contains(before_rearranging(value));
      if (!lies_between && !multipliers.contains(value)) continue;
      Watched& tensor = watched_.emplace_back(Watched{value, multipliers[value]});
      if (!node->inputs.empty()) tensor.layers.insert(node->source);
      const Interval range = intervals(value);
      if (const double bound = std::max(-range.low, range.high); std::isfinite(bound)) tensor.bound = bound;
    }
  }
}

std::vector<Probe> HalfRanges::probes() {
  std::vector<Probe> probes;
  for (Watched& tensor : watched_) {
    const auto look = [&tensor](const Tensor& peak) {
      tensor.peak = std::max<double>(tensor.peak, *peak.data<float>());
    };
    probes.push_back({tensor.value, look, /*wants_only_peak=*/true});
  }
  return probes;
}

Reasons HalfRanges::wide_layers() const {
  Reasons reasons;
  for (const Watched& tensor : watched_) {
    std::string reason;
    if (tensor.peak * headroom > largest_half) {
      reason = "its values are too large for fp16";
    } else if (tensor.bound > largest_half) {
      reason = "its values can be too large for fp16";
    } else if (tensor.peak > 0 && tensor.peak < smallest_precise_half) {
      reason = "its values are too small for fp16";
    } else {
      continue;
    }
    for (const std::string& source : tensor.layers) reasons.emplace(source, reason);
  }
  return reasons;
}

}  // namespace ingot::precision
