#include "inspect/work.hpp"

#include <ranges>

#include "backend/common/operand_roles.hpp"
#include "ops/elementwise.hpp"
#include "ops/movement.hpp"
#include "ops/reduction.hpp"
#include "ops/window.hpp"
#include "passes/fuse.hpp"
#include "precision/layers.hpp"

namespace ingot::inspection {
namespace {

/// A softmax takes a maximum, a difference, an exponential, a sum and a quotient of each element, and a norm as many.
constexpr double operations_to_normalize = 5;

double elements_of(Value value, const Bindings& sizes) {
  double count = 1;
  for (const Dim& size : value.shape()) count *= static_cast<double>(size.evaluate(sizes));
  return count;
}

const Window* window_of(const Node& node) {
  if (const auto* conv = node.op.as<Conv>()) return &conv->window;
  return node.op.is<Pool>() ? &node.op.as<Pool>()->window : nullptr;
}

/// At most how many elements of an operand it takes to compute so many of the node's.
double demand_on(const Node& node, size_t operand, double results, const Bindings& sizes) {
  if (results == 0 || precision::is_elementwise(node) || precision::is_movement(node)) return results;
  const Window* window = window_of(node);
  if (!window || operand > 0) return std::numeric_limits<double>::infinity();
  // A window that is smaller than its stride skips a part of the input.
  const auto channels = [&](Value x) { return static_cast<double>(x.shape().back().evaluate(sizes)); };
  return results / channels(node.result()) * static_cast<double>(element_count(window->kernel)) *
         channels(node.inputs[0]);
}

double other_operations(const Node& node, double results, const Bindings& sizes) {
  if (node.inputs.empty() || node.op.is<Cast>() || precision::is_movement(node)) return 0;
  if (node.op.is<Map>()) return results;
  if (const Window* window = window_of(node)) return results * static_cast<double>(element_count(window->kernel));
  if (node.op.is<Softmax>() || node.op.is<Normalize>()) return results * operations_to_normalize;
  return elements_of(node.inputs[0], sizes);
}

const Node* product_of(const Step& step) {
  const Node* anchor = anchor_of(*step.body);
  return anchor && is_product(*anchor) ? anchor : nullptr;
}

}  // namespace

Counts KernelStep::count(const Bindings& sizes) const {
  const Graph& body = *step().body;
  const double results = elements_of(body.outputs.front(), sizes);
  Counts counts{.bytes = results * static_cast<double>(size_of(buffer(step().output).dtype))};
  // Only what the result needs is computed or read: a gather does not touch its whole table.
  std::unordered_map<const Node*, double> needed = {{body.outputs.front().node, results}};
  for (const auto& node : body.nodes() | std::views::reverse) {
    double& own = needed[node.get()];
    own = std::min(own, elements_of(node->result(), sizes));
    for (size_t i = 0; i < node->inputs.size(); ++i) needed[node->inputs[i].node] += demand_on(*node, i, own, sizes);
    if (is_product(*node)) {
      counts.products += 2 * precision::multiply_adds(*node, sizes);
    } else {
      counts.others += other_operations(*node, own, sizes);
    }
  }

  const Node* product = product_of(step());
  const Precision rounding = program->rounding_of(index);
  const bool has_half_weights = product && (rounding == Precision::fp16 || rounding == Precision::bf16);
  for (size_t i = 0; i < step().inputs.size(); ++i) {
    const Buffer& read = buffer(step().inputs[i]);
    const Value parameter = body.parameters()[i];
    const bool is_constant = read.kind == Buffer::Kind::constant;
    const bool is_halved =
        is_constant && has_half_weights && read.dtype == DType::f32 && product->inputs[1] == parameter;
    const double bytes = needed[parameter.node] * static_cast<double>(size_of(is_halved ? DType::f16 : read.dtype));
    counts.bytes += bytes;
    if (is_constant) counts.weight_bytes += bytes;
  }
  return counts;
}

std::string KernelStep::precision() const {
  const Node* product = product_of(step());
  if (!product) return precision_name(buffer(step().output).dtype);
  const DType factors = product->inputs[0].dtype();
  return factors == DType::f32 ? std::string(name_of(program->rounding_of(index))) : precision_name(factors);
}

std::string precision_name(DType dtype) {
  switch (dtype) {
    case DType::f64: return "fp64";
    case DType::f32: return "fp32";
    case DType::f16: return "fp16";
    case DType::bf16: return "bf16";
    case DType::f8e4m3: return "fp8";
    case DType::u8: return "int8";
    default: return std::string(name_of(dtype));
  }
}

}  // namespace ingot::inspection
