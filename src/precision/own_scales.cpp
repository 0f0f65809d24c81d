#include "precision/own_scales.hpp"

#include <algorithm>
#include <cmath>

#include "ops/elementwise.hpp"
#include "ops/matmul.hpp"
#include "ops/movement.hpp"
#include "ops/quantization.hpp"
#include "ops/window.hpp"
#include "precision/folding.hpp"
#include "precision/weight_grid.hpp"

namespace ingot::precision {
namespace {

/// A float32 value that is (codes - zero point) * scale, perhaps moved about afterwards.
struct Dequantized {
  Value codes;
  double scale = 1;
  double zero_point = 0;
  std::vector<const Node*> moves = {};
};

bool is_code_type(DType dtype) { return dtype == DType::i8 || dtype == DType::u8 || dtype == DType::f8e4m3; }

bool moves_one_operand(const Node& node) {
  if (node.op.is<Pad>()) return scalar_of(node.inputs[1]) == 0.0;
  if (const auto* pool = node.op.as<Pool>()) return pool->fn == Fn::max;
  return is_movement(node) && !node.op.is<Concat>() && !node.op.is<Gather>();
}

std::optional<Dequantized> trace(Value x) {
  if (x.dtype() != DType::f32) return std::nullopt;
  if (x.made_by<Cast>()) {
    return is_code_type(x.operand(0).dtype()) ? std::optional(Dequantized{x.operand(0)}) : std::nullopt;
  }
  if (moves_one_operand(*x.node)) {
    auto found = trace(x.operand(0));
    if (found) found->moves.push_back(x.node);
    return found;
  }
  const auto* map = x.made_by<Map>();
  if (!map || (map->fn != Fn::add && map->fn != Fn::mul && map->fn != Fn::div)) return std::nullopt;
  const std::optional<double> number = scalar_of(x.operand(1));
  auto found = number ? trace(x.operand(0)) : std::nullopt;
  if (!found) return std::nullopt;
  if (map->fn == Fn::add) {
    // Padding is made of the final zero point.
    if (std::ranges::any_of(found->moves, [](const Node* move) { return move->op.is<Pad>(); })) return std::nullopt;
    found->zero_point -= *number / found->scale;
  } else {
    found->scale *= map->fn == Fn::mul ? *number : 1 / *number;
  }
  return found->scale > 0 && std::isfinite(found->scale) ? found : std::nullopt;
}

/// Only if a real zero is one of the codes.
std::optional<Dequantized> dequantized(Value x) {
  auto found = trace(x);
  if (!found) return std::nullopt;
  const DType dtype = found->codes.dtype();
  const Bounds range = is_float(dtype) ? Bounds{0, 0} : integer_range(dtype);
  const double whole = std::rint(found->zero_point);
  const double off = std::abs(std::exchange(found->zero_point, whole) - whole);
  return off <= 1e-6 * std::abs(whole) && whole >= range.low && whole <= range.high ? found : std::nullopt;
}

/// Whether codes come from a quantizer, and are not just a picture's bytes.
bool were_rounded(Value x) {
  if (x.dtype() == DType::f8e4m3 || x.dtype() == DType::i8) return true;
  const auto* map = x.made_by<Map>();
  if (map && (map->fn == Fn::round || map->fn == Fn::floor)) return true;
  const bool passes = map ? map->fn == Fn::min || map->fn == Fn::max || map->fn == Fn::add
                          : x.made_by<Cast>() || moves_one_operand(*x.node);
  return passes && were_rounded(x.operand(0));
}

class Converter {
 public:
  explicit Converter(const RoundsWeights& rounds_weights) : rounds_weights_(rounds_weights) {}

  Graph run(const Graph& old) && {
    for (const auto& node : old.nodes()) {
      b_.checks = {.source = node->source, .pending = {}};
      if (const Value result = convert(*node)) {
        mapped_[node->result()] = result;
        continue;
      }
      const Op op = with_regions(node->op, [&](const Graph& region) { return Converter(rounds_weights_).run(region); });
      mapped_.copy(*node, mapped_(node->inputs), graph_, op);
    }
    graph_.outputs = mapped_(old.outputs);
    graph_.remove_dead_nodes();
    return std::move(graph_);
  }

 private:
  Codes codes_of(const Dequantized& x) {
    Codes result{mapped_[x.codes]};
    const Value zero_point = b_.scalar(x.zero_point, x.codes.dtype());
    for (const Node* move : x.moves) {
      Value& moved = moved_[{move, x.zero_point}];
      if (!moved)
        moved = move_codes(b_, move->op, move->op.is<Pad>() ? Values{result.codes, zero_point} : Values{result.codes});
      result.codes = moved;
    }
    if (x.zero_point != 0) result.zero_point = zero_point;
    return result;
  }

  std::optional<WeightGrid> grid_of(const Node& product, DType dtype) const {
    const Weights weights(product);
    if (auto grid = find_grid(weights, dtype)) return grid;
    if (!rounds_weights_ || !has_own_scale(product.inputs[0]) || !rounds_weights_(product)) return std::nullopt;
    return WeightGrid{quantize_weights(weights, std::vector<float>(weights.channels(), 1), dtype)};
  }

  /// Null if the node stays as it is.
  Value convert(const Node& node) {
    const auto* conv = node.op.as<Conv>();
    const auto left = conv || node.op.is<MatMul>() ? dequantized(node.inputs[0]) : std::nullopt;
    if (!left) return {};
    const bool in_floats = is_float(left->codes.dtype());
    Codes right;
    Value scale;
    if (Weights::belong_to(node)) {
      const bool sums_fit = Weights(node).depth() * 255 * 255 <= std::numeric_limits<std::uint32_t>::max() / 2;
      const auto grid = sums_fit ? grid_of(node, in_floats ? DType::f8e4m3 : DType::i8) : std::nullopt;
      if (!grid) return {};
      const Ints outputs = {std::ssize(grid->weights.scales)};
      right.codes = b_.constant(grid->weights.codes);
      if (!grid->zero_points.empty()) right.zero_point = b_.constant(Tensor::of(outputs, grid->zero_points));
      scale = b_.constant(Tensor::of(outputs, grid->weights.scales));
    } else {
      const auto other = dequantized(node.inputs[1]);
      if (!other || is_float(other->codes.dtype()) != in_floats || !has_own_scale(node.inputs[0])) return {};
      right = codes_of(*other);
      scale = b_.scalar(other->scale, DType::f32);
    }
    const Value sums =
        conv ? widening_convolution(b_, *conv, codes_of(*left), right) : widening_matmul(b_, codes_of(*left), right);
    return b_.mul(b_.cast(sums, DType::f32), b_.mul(scale, left->scale));
  }

  const RoundsWeights& rounds_weights_;
  Graph graph_;
  Builder b_{graph_, Builder::Role::pass};
  ValueMap mapped_;
  std::map<std::pair<const Node*, double>, Value> moved_;
};

}  // namespace

bool has_own_scale(Value x) {
  const auto found = dequantized(x);
  return found && were_rounded(found->codes);
}

Graph with_widening_products(Graph graph, const RoundsWeights& rounds_weights) {
  bool has_any = false;
  for_each_node(graph, [&](const Node& node) {
    has_any = has_any || ((node.op.is<Conv>() || node.op.is<MatMul>()) && dequantized(node.inputs[0]));
  });
  return has_any ? Converter(rounds_weights).run(graph) : std::move(graph);
}

}  // namespace ingot::precision
