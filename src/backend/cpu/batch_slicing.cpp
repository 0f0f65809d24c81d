#include "backend/cpu/batch_slicing.hpp"

#include <algorithm>

#include "backend/common/memory_plan.hpp"
#include "ops/attention.hpp"
#include "ops/elementwise.hpp"
#include "ops/matmul.hpp"
#include "ops/movement.hpp"
#include "ops/reduction.hpp"
#include "ops/sources.hpp"
#include "ops/window.hpp"

namespace ingot::cpu {
namespace {

/// The temporaries of a slice fit the threads' caches, unless that would not pay for reading the weights once more.
size_t slice_bytes(const Schedule& schedule, int threads) {
  size_t weights = 0;
  for (const Buffer& buffer : schedule.buffers) weights += buffer.constant.bytes().size();
  constexpr size_t bytes_per_thread = size_t{1536} << 10U;
  return std::max(threads * bytes_per_thread, weights / 8);
}

bool mentions(std::span<const Dim> sizes, const Dim& batch) {
  return std::ranges::any_of(sizes, [&](const Dim& size) { return size.depends_on(batch); });
}

bool is_batched(Value x, const Dim& batch) {
  return x.rank() > 0 && x.shape().front() == batch && !mentions(std::span(x.shape()).subspan(1), batch);
}

/// Whether the batch size enters a field other than through the shape of the result.
bool fields_mention(const Node& node, const Dim& batch) {
  return std::ranges::any_of(node.op.fields(), [&](const Field& field) {
    Shape* const* sizes = std::get_if<Shape*>(&field.value);
    const bool is_result_shape = field.name == "shape" || field.name == "sizes";
    return sizes && !is_result_shape && mentions(**sizes, batch);
  });
}

/// Whether item i of a batched result is computed from item i of the batched operands alone, in the same way for each
/// i.
bool keeps_items_apart(const Node& node, const Dim& batch) {
  const Op& op = node.op;
  const auto batched = [&](Value x) { return is_batched(x, batch); };
  const auto batched_or_repeated = [&](Value x) { return batched(x) || x.shape().front() == 1; };
  const auto only_batched = [&](size_t i) {
    return batched(node.inputs[i]) && std::ranges::count_if(node.inputs, batched) == 1;
  };
  if (op.is<Map>() || op.is<Cast>() || op.is<Broadcast>() || op.is<Attention>() ||
      (op.is<MatMul>() && node.result().rank() > 2)) {
    return std::ranges::all_of(node.inputs, batched_or_repeated);
  }
  if (const auto* iota = op.as<Iota>()) return iota->axis != 0;
  if (const auto* softmax = op.as<Softmax>()) return softmax->axis != 0;
  if (const auto* normalize = op.as<Normalize>()) return normalize->axes.front() != 0;
  if (const auto* concat = op.as<Concat>()) return concat->axis != 0 && std::ranges::all_of(node.inputs, batched);
  if (const auto* gather = op.as<Gather>()) return only_batched(gather->axis == 0 ? 1 : 0);
  if (const auto* slice = op.as<Slice>()) return only_batched(0) && slice->starts[0] == 0 && slice->steps[0] == 1;
  // These cannot mix items without changing the leading size.
  const bool follows_leading_axis = op.is<Conv>() || op.is<MatMul>() || op.is<Pool>() || op.is<Reduce>() ||
                                    op.is<Reshape>() || op.is<Transpose>() || op.is<Pad>();
  return op.is<Parameter>() || (follows_leading_axis && only_batched(0));
}

Bindings with_size(Bindings bindings, const Dim& symbol, int64_t size) {
  bindings[symbol.text()] = size;
  return bindings;
}

}  // namespace

std::optional<Dim> independent_batch(const Graph& graph) {
  if (graph.outputs.empty() || graph.outputs.front().rank() == 0) return std::nullopt;
  const Dim batch = graph.outputs.front().shape().front();
  if (!batch.atom() || batch.atom()->kind != Atom::Kind::symbol || batch.bounds().low > 1) return std::nullopt;
  const auto batched = [&](Value x) { return is_batched(x, batch); };
  const auto allows_slicing = [&](const std::unique_ptr<const Node>& node) {
    if (node->types.size() != 1 || fields_mention(*node, batch)) return false;
    if (batched(node->result())) return keeps_items_apart(*node, batch);
    return !mentions(node->result().shape(), batch) && std::ranges::none_of(node->inputs, batched);
  };
  const bool is_independent =
      std::ranges::all_of(graph.outputs, batched) && std::ranges::all_of(graph.nodes(), allows_slicing);
  return is_independent ? std::optional(batch) : std::nullopt;
}

Slicing slice_batch(const Schedule& schedule, const std::optional<Dim>& batch, const Bindings& bindings, int threads) {
  Slicing slicing{{}, std::vector<size_t>(schedule.buffers.size())};
  const int64_t items = batch ? batch->evaluate(bindings) : 0;
  const size_t bytes = items > 1 ? plan_memory(buffer_lifetimes(schedule, bindings)).bytes : 0;
  const int64_t count = std::min(items, static_cast<int64_t>(bytes / slice_bytes(schedule, threads)));
  if (count <= 1) {
    slicing.slices = {{bindings}};
    return slicing;
  }
  const int64_t size = ceil_div(items, count).value();
  for (int64_t first = 0; first < items; first += size) {
    slicing.slices.push_back({with_size(bindings, *batch, std::min(size, items - first)), first});
  }
  const Bindings one_item = with_size(bindings, *batch, 1);
  std::ranges::transform(schedule.buffers, slicing.item_bytes.begin(), [&](const Buffer& buffer) {
    const bool is_external = buffer.kind == Buffer::Kind::input || buffer.kind == Buffer::Kind::output;
    return is_external && buffer.elements.depends_on(*batch)
               ? buffer.elements.evaluate(one_item) * size_of(buffer.dtype)
               : 0;
  });
  return slicing;
}

}  // namespace ingot::cpu
