#include "precision/quantize.hpp"

#include <algorithm>
#include <cmath>
#include <ranges>

#include "backend/common/operand_roles.hpp"
#include "ops/elementwise.hpp"
#include "ops/matmul.hpp"
#include "ops/quantization.hpp"
#include "ops/reduction.hpp"
#include "ops/window.hpp"
#include "precision/balancing.hpp"
#include "precision/folding.hpp"

namespace ingot::precision {
namespace {

/// Whether it sums over places, so that each channel's scale can wait until after it.
bool sums_places(const Node& node) {
  if (const auto* pool = node.op.as<Pool>()) return pool->fn == Fn::add;
  const auto* reduce = node.op.as<Reduce>();
  return reduce && reduce->fn == Fn::add && std::ranges::count(reduce->axes, node.inputs[0].rank() - 1) == 0;
}

}  // namespace

/// Makes the float and the 8-bit form of each value, and leaves it to the removal of dead nodes which of them remain.
class Quantizer::Rewriter {
 public:
  Rewriter(const Quantizer& quantizer, const Graph& old, const Sources& left_wide)
      : quantizer_(quantizer), sites_(quantizer.sites_), old_(old), left_wide_(left_wide), floats_(b_, old) {
    find_float_readers();
  }

  Graph run() && {
    for (const auto& node : old_.nodes()) {
      b_.checks = {.source = node->source, .pending = {}};
      add(*node);
      for (size_t i = 0; i < node->types.size(); ++i) {
        if (const auto site = sites_.find(node->result(i))) quantize(*site);
      }
    }
    for (const Value& output : old_.outputs) graph_.outputs.push_back(floats_.of(output));
    graph_.remove_dead_nodes();
    return std::move(graph_);
  }

 private:
  bool is_quantized(const Node* node) const {
    return quantizer_.layers_.contains(node) && !left_wide_.contains(node->source);
  }

  void find_float_readers() {
    std::unordered_set<Value> exact;
    mark_exact(old_, exact);
    const auto keep_floats = [&](Value x) { keep_floats_.merge(sites_.sites_under(x)); };
    std::ranges::for_each(exact, keep_floats);
    std::ranges::for_each(old_.outputs, keep_floats);
    read_as_floats_.insert(old_.outputs.begin(), old_.outputs.end());
    for (const auto& node : old_.nodes() | std::views::reverse) {
      if (is_quantized(node.get()) || (carries_codes(*node) && !read_as_floats_.contains(node->result()))) continue;
      read_as_floats_.insert(node->inputs.begin(), node->inputs.end());
      if (!is_elementwise(*node) && !is_movement(*node) && !node->op.is<Pool>() && !sums_places(*node))
        std::ranges::for_each(node->inputs, keep_floats);
    }
  }

  /// Between convolutions the codes serve every reader. The residual stream of a transformer stays in floats.
  bool serves_all_readers(size_t place) const {
    const Site& site = sites_.all()[place];
    const auto convolves = [&](const Node* layer) { return is_quantized(layer) && layer->op.is<Conv>(); };
    return site.follows_product && !keep_floats_.contains(place) &&
           (convolves(site.maker) || std::ranges::any_of(site.readers, convolves));
  }

  void add(const Node& node) {
    if (is_quantized(&node)) return add_layer(node);
    if (carries_codes(node) && carry(node)) return;
    if (sums_places(node) && only_codes_.contains(node.inputs[0])) {
      const Value sums = b_.emit(node.op, {b_.cast(codes_.at(node.inputs[0]), DType::f32)});
      return floats_.set_sums(node.result(), sums, quantizer_.channel_scales(node.inputs[0]), {});
    }
    floats_.copy(node, graph_, with_regions(node.op, [&](const Graph& region) {
                   return Rewriter(quantizer_, region, left_wide_).run();
                 }));
  }

  void add_layer(const Node& node) {
    const QuantizedLayer& layer = quantizer_.layers_.at(&node);
    Value& weights = weights_[layer.weights.codes.data()];
    if (!weights) weights = b_.constant(layer.weights.codes);
    const Codes input{codes_.at(node.inputs[0])};
    const auto* conv = node.op.as<Conv>();
    const Value sums = conv ? widening_convolution(b_, *conv, input, {weights}) : widening_matmul(b_, input, {weights});
    floats_.set_sums(node.result(), b_.cast(sums, DType::f32), layer.weights.scales, layer.bias);
  }

  /// Moves the codes, and tells whether they stand for the result's floats too.
  bool carry(const Node& node) {
    const auto carried = carried_operands(node);
    Values inputs;
    for (const Value& operand : carried) {
      if (!codes_.contains(operand)) return false;
      if (inputs.emplace_back(codes_.at(operand)).dtype() != inputs.front().dtype()) return false;
    }
    for (const Value& other : std::span(node.inputs).subspan(carried.size()))
      inputs.push_back(is_float(other.dtype()) ? b_.cast(floats_.of(other), inputs.front().dtype())
                                               : floats_.of(other));
    codes_[node.result()] = move_codes(b_, node.op, inputs);
    if (!std::ranges::all_of(carried, [&](Value x) { return only_codes_.contains(x); })) return false;
    read_only_codes(node.result());
    return true;
  }

  void read_only_codes(Value value) {
    only_codes_.insert(value);
    floats_.set_codes(value, codes_.at(value), quantizer_.channel_scales(value));
  }

  void quantize(size_t place) {
    const Site& site = sites_.all()[place];
    const std::vector<float>& scales = quantizer_.scales_[place];
    if (scales.empty()) return;
    const bool replaces_floats = serves_all_readers(place);
    const bool folds = replaces_floats || !read_as_floats_.contains(site.value);
    const Value factor = b_.div(1, floats_.per_channel(scales));
    if (quantizer_.precision_ == Precision::fp8) {
      codes_[site.value] = b_.cast(floats_.scaled(site.value, factor, folds), DType::f8e4m3);
    } else {
      const Bounds range{site.is_signed ? -127 : 0, levels_of(site)};
      const Value unclamped = folds ? before_clamps(site.value, scales, range) : site.value;
      codes_[site.value] = quantize_scaled(b_, floats_.scaled(unclamped, factor, folds), {},
                                           site.is_signed ? DType::i8 : DType::u8, range);
    }
    if (replaces_floats) read_only_codes(site.value);
  }

  /// Skips a ReLU or a clip that the ends of the codes' range make needless.
  Value before_clamps(Value x, std::span<const float> scales, Bounds range) const {
    const auto* map = x.made_by<Map>();
    if (!map || (map->fn != Fn::min && map->fn != Fn::max) || !floats_.can_fold(x.operand(0))) return x;
    const std::optional<double> limit = scalar_of(x.operand(1));
    const bool is_needless = limit && std::ranges::all_of(scales, [&](float scale) {
                               const double code = std::rint(*limit / scale);
                               return map->fn == Fn::max ? code <= range.low : code >= range.high;
                             });
    return is_needless && !only_codes_.contains(x.operand(0)) ? before_clamps(x.operand(0), scales, range) : x;
  }

  const Quantizer& quantizer_;
  const Sites& sites_;
  const Graph& old_;
  const Sources& left_wide_;
  Graph graph_;
  Builder b_{graph_, Builder::Role::pass};
  FloatForms floats_;
  std::unordered_map<Value, Value> codes_;
  std::unordered_map<const void*, Value> weights_;
  std::unordered_set<Value> only_codes_;      ///< Their floats are made from their codes.
  std::unordered_set<Value> read_as_floats_;  ///< By anything but a quantized layer.
  std::set<size_t> keep_floats_;              ///< Sites with a reader that must not see them rounded.
};

Quantizer::Quantizer(const Sites& sites, Scales scales, Precision precision, const Calibrator* calibrator)
    : sites_(sites), scales_(std::move(scales)), precision_(precision) {
  // Inputs whose scales differ by one factor leave the codes of shared weights the same.
  std::map<std::pair<Value, std::vector<float>>, QuantizedWeights> shared;
  for (const Node* node : sites.layers()) {
    const std::vector<float> input_scales = channel_scales(node->inputs[0]);
    if (input_scales.empty()) {
      without_range_.emplace(node->source, "calibration gave its input no range");
      continue;
    }
    const float largest = std::ranges::max(input_scales);
    std::vector<float> ratios = input_scales;
    for (float& ratio : ratios) ratio /= largest;
    const auto [known, is_new] = shared.try_emplace({node->inputs[1], ratios});
    if (is_new)
      known->second = quantize_weights(Weights(*node), ratios, precision == Precision::fp8 ? DType::f8e4m3 : DType::i8);
    QuantizedLayer& layer = layers_[node] = {known->second};
    for (float& scale : layer.weights.scales) scale *= largest;
    if (const auto input = calibrator ? calibrator->input_of(*node) : std::nullopt)
      layer.bias = bias_correction(*node, layer.weights, input_scales, *input);
  }
}

std::vector<float> Quantizer::channel_scales(Value value) const {
  if (std::ranges::any_of(sites_.sites_under(value), [&](size_t site) { return scales_[site].empty(); })) return {};
  std::vector<float> scales;
  for (const auto& [site, index] : sites_.channels_of(value)) scales.push_back(scales_[site][index]);
  return scales;
}

Graph Quantizer::rewrite(const Graph& graph, const Sources& left_wide) const {
  return Rewriter(*this, graph, left_wide).run();
}

}  // namespace ingot::precision
