#include "backend/cuda/rewrites.hpp"

#include <algorithm>
#include <array>

#include "backend/cuda/codegen/attention.hpp"
#include "ops/attention.hpp"
#include "ops/movement.hpp"
#include "ops/window.hpp"
#include "passes/rules.hpp"

namespace ingot::cuda {
namespace {

/// Large windows that tile an image of few channels, as in a vision transformer, are rows of a matrix. One copy brings
/// them into that shape, in the order in which the image has them.
std::optional<Value> flatten_patches(Builder& b, const Match& m) {
  constexpr int64_t least_taps = 25;
  const auto* conv = m.op.as<Conv>();
  if (!conv || conv->groups > 1 || conv->window.rank() != 2 || !constant_of(m.inputs[1])) return std::nullopt;
  const Window& window = conv->window;
  const Shape& filter = m.inputs[1].shape();
  const Shape& image = m.inputs[0].shape();
  if (window.kernel != window.strides || element_count(window.dilations) * element_count(conv->spacing) > 1 ||
      window.pads != Shape{0, 0} || filter[3].value() > stem_channels || element_count(window.kernel) < least_taps ||
      !provably_non_negative(-window.pad_after(0, image[1])) ||
      !provably_non_negative(-window.pad_after(1, image[2]))) {
    return std::nullopt;
  }
  const Shape& out = m.type.shape;
  const Dim depth = filter[1] * filter[2] * filter[3];
  const bool is_planar = m.inputs[0].made_by<Transpose>() != nullptr;
  Value patches = b.emit(Slice{Shape(4, 0), Ints(4, 1), {image[0], out[1] * filter[1], out[2] * filter[2], image[3]}},
                         {m.inputs[0]});
  patches = b.reshape(patches, {image[0], out[1], filter[1], out[2], filter[2], filter[3]});
  patches = b.transpose(patches, is_planar ? Ints{0, 1, 3, 5, 2, 4} : Ints{0, 1, 3, 2, 4, 5});
  const Value weights = b.reshape(is_planar ? b.move_axis(m.inputs[1], 3, 1) : m.inputs[1], {filter[0], 1, 1, depth});
  return b.emit(Conv{{{1, 1}, {1, 1}, {1, 1}, {0, 0}, window.output}, 1, {1, 1}, conv->widens},
                {b.reshape(patches, {image[0], out[1], out[2], depth}), weights});
}

std::optional<Value> expand_unusual_attention(Builder& b, const Match& m) {
  return m.op.is<Attention>() && !fits_attention_kernel(m.inputs) ? expand_attention(b, m) : std::nullopt;
}

/// A loop's threads run along the channels, so the filters of a depthwise convolution are stored channels-last.
Graph with_filters_channels_last(const Graph& old) {
  Graph graph;
  Builder b(graph, Builder::Role::pass);
  ValueMap mapped;
  for (const auto& node : old.nodes()) {
    b.checks = {.source = node->source, .pending = {}};
    Values inputs = mapped(node->inputs);
    if (node->op.is<Conv>() && !runs_as_gemm(*node) && constant_of(inputs[1])) {
      Ints perm = first_integers(inputs[1].rank());
      std::ranges::rotate(perm, perm.begin() + 1);
      inputs[1] = graph.append(Transpose{inverse_permutation(perm)}, {b.transpose(inputs[1], perm)}, b.checks).result();
    }
    mapped.copy(*node, inputs, graph);
  }
  graph.outputs = mapped(old.outputs);
  graph.remove_dead_nodes();
  return graph;
}

}  // namespace

Graph rewrite_for_gpu(const Graph& graph) {
  bool changed = false;
  return with_filters_channels_last(
      rewrite(graph, std::to_array<Rule>({interleave_phases, flatten_patches, expand_unusual_attention}), changed));
}

}  // namespace ingot::cuda
