#include "inspect/work.hpp"

#include <ranges>

#include "backend/common/operand_roles.hpp"
#include "ops/block_weights.hpp"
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

double size_at(const Dim& size, const Bindings& sizes) { return static_cast<double>(size.evaluate(sizes)); }

double elements_of(Value value, const Bindings& sizes) {
  double count = 1;
  for (const Dim& size : value.shape()) count *= size_at(size, sizes);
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
  const auto channels = [&](Value x) { return size_at(x.shape().back(), sizes); };
  return results / channels(node.result()) * static_cast<double>(element_count(window->kernel)) *
         channels(node.inputs[0]);
}

/// How many times the windows meet an element of the input, for one item and one channel. Padding does not count.
double taps_inside(const Node& node, const Bindings& sizes) {
  const Window& window = *window_of(node);
  double taps = 1;
  for (size_t axis = 0; axis < window.rank(); ++axis) {
    const int64_t spacing = node.op.is<Conv>() ? node.op.as<Conv>()->spacing[axis] : 1;
    const int64_t end = node.inputs[0].shape()[axis + 1].evaluate(sizes) * spacing;
    const int64_t outputs = window.output[axis].evaluate(sizes);
    const int64_t pad = window.pads[axis].evaluate(sizes);
    int64_t inside = 0;
    for (int64_t output = 0; output < outputs; ++output) {
      for (int64_t tap = 0; tap < window.kernel[axis]; ++tap) {
        const int64_t place = output * window.strides[axis] + tap * window.dilations[axis] - pad;
        inside += place >= 0 && place < end && place % spacing == 0 ? 1 : 0;
      }
    }
    taps *= static_cast<double>(inside);
  }
  return taps;
}

double window_operations(const Node& node, const Bindings& sizes) {
  const Shape& result = node.result().shape();
  const Dim depth = node.op.is<Conv>() ? 2 * node.inputs[1].shape().back() : 1;
  return taps_inside(node, sizes) * size_at(result.front(), sizes) * size_at(result.back(), sizes) *
         size_at(depth, sizes);
}

/// To compute so many of its results. An anchor computes them all.
double operations_of(const Node& node, double results, const Bindings& sizes) {
  if (results == 0 || node.inputs.empty() || node.op.is<Cast>() || precision::is_movement(node)) return 0;
  if (node.op.is<Map>()) return results;
  if (window_of(node)) return window_operations(node, sizes);
  if (is_product(node)) return 2 * precision::multiply_adds(node, sizes);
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
    (is_product(*node) ? counts.products : counts.others) += operations_of(*node, own, sizes);
  }

  const Node* product = product_of(step());
  if (const auto* blocks = product ? product->inputs[1].made_by<BlockWeights>() : nullptr)
    counts.bytes += counts.weight_bytes = static_cast<double>(blocks->bytes());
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
