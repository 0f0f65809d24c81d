#include "backend/cpu/batch_slicing.hpp"

#include <algorithm>

#include "backend/common/memory_plan.hpp"
#include "passes/row_independence.hpp"

namespace ingot::cpu {
namespace {

/// The temporaries of a slice fit the threads' caches, unless that would not pay for reading the weights once more.
size_t slice_bytes(const Schedule& schedule, int threads) {
  size_t weights = 0;
  for (const Buffer& buffer : schedule.buffers) weights += buffer.constant.bytes().size();
  constexpr size_t bytes_per_thread = size_t{1536} << 10U;
  return std::max(threads * bytes_per_thread, weights / 8);
}

Bindings with_size(Bindings bindings, const Dim& symbol, int64_t size) {
  bindings[symbol.text()] = size;
  return bindings;
}

}  // namespace

std::optional<Dim> independent_batch(const Graph& graph) {
  const RowProof proof = prove_rows_independent(graph);
  return proof.obstacle.empty() && proof.counts.size() == 1 ? std::optional(proof.counts.front()) : std::nullopt;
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
