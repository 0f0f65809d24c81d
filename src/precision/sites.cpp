#include "precision/sites.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "backend/common/operand_roles.hpp"
#include "ops/attention.hpp"
#include "ops/builder.hpp"
#include "ops/matmul.hpp"
#include "ops/movement.hpp"
#include "ops/window.hpp"
#include "passes/rewrite.hpp"
#include "precision/intervals.hpp"
#include "precision/own_scales.hpp"
#include "precision/weights.hpp"

namespace ingot::precision {
namespace {

/// Longer sums of 255 * 127 could leave int32.
constexpr size_t greatest_depth = 66000;
/// Layers that gain nothing stay wide only while they add up to this part of the work.
constexpr double most_left_wide = 0.07;

bool has_channels(Value x) { return x.rank() > 0 && x.shape().back() == channel_count(x); }

/// Why a product cannot be quantized, or nothing.
std::string_view obstacle(const Node& product, Precision precision, const std::unordered_set<Value>& exact) {
  if (!Weights::belong_to(product)) return "it has no constant weights";
  if (is_short_product(product) && exact.contains(product.result())) return "it transforms coordinates";
  const Weights weights(product);
  if (weights.depth() > greatest_depth || !has_channels(product.inputs[0])) return "its sums are too long";
  if (precision == Precision::fp8 && weights.groups() > 1 && weights.channels_per_group() == 1)
    return "it gains nothing from 8 bits";
  const std::span values(weights.tensor().data<float>(), weights.tensor().size());
  return std::ranges::all_of(values, [](float value) { return std::isfinite(value); }) ? "" : "a weight is not finite";
}

/// The convolution in whose epilogue a stored value is made.
const Node* convolution_under(Value x, const std::unordered_set<const Node*>& stored) {
  if (x.made_by<Conv>()) return x.node;
  if (!is_elementwise(*x.node)) return nullptr;
  std::vector<Value> open = {x};
  for (size_t next = 0; next < open.size(); ++next) {
    for (const Value& input : open[next].node->inputs) {
      if (stored.contains(input.node) || input.shape() != x.shape()) continue;
      if (input.made_by<Conv>()) return input.node;
      if (is_elementwise(*input.node) && std::ranges::count(open, input) == 0) open.push_back(input);
    }
  }
  return nullptr;
}

Value values_averaged_by(Value x, const Intervals& intervals) {
  if (x.made_by<Attention>()) return x.operand(2);
  if (!x.made_by<MatMul>() || constant_of(x.operand(1))) return {};
  const Interval weights = intervals(x.operand(0));
  return weights.low >= 0 && weights.high <= 1 ? x.operand(1) : Value();
}

std::optional<Value> state_channels(Builder& b, const Match& m) {
  const auto* conv = m.op.as<Conv>();
  if (!conv && !m.op.is<MatMul>()) return std::nullopt;
  const Shape& weights = m.inputs[1].shape();
  Shape shape = m.inputs[0].shape();
  if (shape.back().is_constant() || !constant_of(m.inputs[1])) return std::nullopt;
  shape.back() = conv ? weights.back() * conv->groups : weights[weights.size() - 2];
  return b.emit(m.op, {b.reshape(m.inputs[0], shape), m.inputs[1]});
}

}  // namespace

Graph with_known_channels(const Graph& graph) {
  bool changed = false;
  return rewrite(graph, std::to_array<Rule>({state_channels}), changed);
}

std::span<const Value> carried_operands(const Node& node) {
  return std::span(node.inputs).first(node.op.is<Concat>() ? node.inputs.size() : 1);
}

bool carries_codes(const Node& node) {
  const Op& op = node.op;
  if (!is_movement(node) && !(op.is<Pool>() && op.as<Pool>()->fn == Fn::max)) return false;
  const Value result = node.result();
  if (result.dtype() != DType::f32 || !has_channels(result) ||
      !std::ranges::all_of(carried_operands(node), [](Value x) { return has_channels(x) && !constant_of(x); })) {
    return false;
  }
  const int64_t last = std::ssize(result.shape()) - 1;
  const int64_t before = channel_count(node.inputs[0]);
  if (op.is<Reshape>()) return before == channel_count(result) || (before > 1 && channel_count(result) % before == 0);
  if (const auto* transpose = op.as<Transpose>()) return transpose->perm.back() == last;
  if (const auto* concat = op.as<Concat>()) return concat->axis == last;
  // Only of an image is a part like the whole: the first token of a text is not.
  const bool is_image = node.inputs[0].rank() >= 4;
  if (const auto* slice = op.as<Slice>()) return is_image && slice->starts.back().is_constant();
  if (const auto* gather = op.as<Gather>()) return is_image && gather->axis + 1 < std::ssize(node.inputs[0].shape());
  return before == channel_count(result) && (!op.is<Pad>() || scalar_of(node.inputs[1]) == 0.0);
}

Sites::Sites(const Graph& graph, Precision precision, const Bindings& sizes) {
  for_each_graph(graph, [&](const Graph& part) { find_layers(part, precision); });
  leave_small_layers(graph, sizes);
  for_each_graph(graph, [&](const Graph& part) { find_sites(part); });
  agree_on_signs();
}

void Sites::find_layers(const Graph& graph, Precision precision) {
  std::unordered_set<Value> exact;
  mark_exact(graph, exact);
  for (const auto& node : graph.nodes()) {
    if (!is_product(*node) || widens(*node) || has_own_scale(node->inputs[0])) continue;
    if (const std::string_view reason = obstacle(*node, precision, exact); reason.empty()) {
      layers_.push_back(node.get());
    } else {
      left_wide_.emplace(node->source, reason);
    }
  }
}

/// Too few channels cannot fill an 8-bit instruction, and a small matrix times one row costs only its launch.
void Sites::leave_small_layers(const Graph& graph, const Bindings& sizes) {
  constexpr size_t fewest_channels = 8;
  constexpr double small_part = 0.01;
  double work = 0;
  double all_weights = 0;
  for_each_node(graph, [&](const Node& node) { work += is_product(node) ? multiply_adds(node, sizes) : 0; });
  for (const Node* layer : layers_) all_weights += static_cast<double>(Weights(*layer).tensor().size());
  double allowance = most_left_wide * work;
  for (const Node* layer : std::exchange(layers_, {})) {
    const Weights weights(*layer);
    const auto count = static_cast<double>(weights.tensor().size());
    const double own_work = multiply_adds(*layer, sizes);
    const bool is_thin = std::min(weights.channels(), weights.outputs()) < fewest_channels;
    const bool is_slight = own_work <= count && count < small_part * all_weights && own_work < work * small_part / 100;
    if ((!is_thin && !is_slight) || own_work > allowance) {
      layers_.push_back(layer);
      continue;
    }
    allowance -= own_work;
    left_wide_.emplace(layer->source, "it gains nothing from 8 bits");
  }
}

void Sites::find_sites(const Graph& graph) {
  const size_t first = sites_.size();
  const std::unordered_set<const Node*> layers(layers_.begin(), layers_.end());
  for (const auto& node : graph.nodes()) {
    if (!layers.contains(node.get())) continue;
    add_sites_under(node->inputs[0]);
    for (const size_t site : sites_under(node->inputs[0])) sites_[site].readers.push_back(node.get());
  }
  // What a convolution leaves for a residual sum or a pool.
  const auto stored = stored_nodes(graph);
  const auto before_layers = nodes_before(graph, [&](const Node& node) { return layers.contains(&node); });
  for (const auto& node : graph.nodes()) {
    if (!stored.contains(node.get()) || !before_layers.contains(node.get())) continue;
    const Value value = node->result();
    const Node* maker = convolution_under(value, stored);
    if (!layers.contains(maker) || value.dtype() != DType::f32 || !has_channels(value) || find(value)) continue;
    add_sites_under(value);
    sites_.back().maker = maker;
  }
  for (const auto& node : graph.nodes()) {
    if (is_product(*node) || carries_codes(*node)) continue;
    for (const Value& input : node->inputs) {
      for (const size_t site : sites_under(input)) sites_[site].has_other_readers = true;
    }
  }
  const Intervals intervals(graph);
  const auto after_products = nodes_after_products(graph);
  for (Site& site : std::span(sites_).subspan(first)) {
    const Interval range = intervals(site.value);
    site.is_signed = !(range.low >= 0);
    site.bound = std::max(-range.low, range.high);
    site.averaged = values_averaged_by(site.value, intervals);
    site.follows_product = after_products.contains(site.value.node);
  }
}

void Sites::add_sites_under(Value value) {
  if (carries_codes(*value.node)) {
    for (const Value& operand : carried_operands(*value.node)) add_sites_under(operand);
  } else if (places_.try_emplace(value, sites_.size()).second) {
    sites_.push_back({value});
  }
}

/// The parts of a concatenation have one type.
void Sites::agree_on_signs() {
  const auto is_signed = [&](size_t site) { return sites_[site].is_signed; };
  for (bool changed = true; std::exchange(changed, false);) {
    for (const Node* layer : layers_) {
      const std::set<size_t> parts = sites_under(layer->inputs[0]);
      if (std::ranges::none_of(parts, is_signed)) continue;
      for (const size_t part : parts) changed |= !std::exchange(sites_[part].is_signed, true);
    }
  }
}

std::optional<size_t> Sites::find(Value value) const {
  const auto found = places_.find(value);
  return found == places_.end() ? std::nullopt : std::optional(found->second);
}

std::set<size_t> Sites::sites_under(Value value) const {
  std::set<size_t> sites;
  std::unordered_set<Value> seen = {value};
  for (Values open = {value}; !open.empty();) {
    const Value next = open.back();
    open.pop_back();
    if (const auto site = find(next)) sites.insert(*site);
    if (!carries_codes(*next.node)) continue;
    for (const Value& operand : carried_operands(*next.node)) {
      if (seen.insert(operand).second) open.push_back(operand);
    }
  }
  return sites;
}

std::vector<Channel> Sites::channels_of(Value value) const {
  const auto count = static_cast<size_t>(channel_count(value));
  std::vector<Channel> channels;
  if (const auto site = find(value)) {
    while (channels.size() < count) channels.push_back({*site, channels.size()});
    return channels;
  }
  std::vector<Channel> given;
  for (const Value& operand : carried_operands(*value.node))
    std::ranges::copy(channels_of(operand), std::back_inserter(given));
  const auto* slice = value.made_by<Slice>();
  for (int64_t i = 0; channels.size() < count; ++i)
    channels.push_back(given[slice ? slice->starts.back().value() + i * slice->steps.back() : i % std::ssize(given)]);
  return channels;
}

}  // namespace ingot::precision
