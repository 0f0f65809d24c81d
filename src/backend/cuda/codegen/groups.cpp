#include "backend/cuda/codegen/groups.hpp"

#include <algorithm>

#include "backend/cuda/codegen/gemm.hpp"
#include "passes/fuse.hpp"

namespace ingot::cuda {
namespace {

Candidate in_sequence(std::string name, const std::vector<Candidate>& parts) {
  return {std::move(name), [parts] {
            Tactics all;
            for (const Candidate& part : parts) std::ranges::move(part.write(), std::back_inserter(all));
            return all;
          }};
}

size_t depthwise_block_size(std::span<const Problem> steps) {
  for (size_t size = std::min<size_t>(steps.size(), 3); size > 1; --size) {
    if (is_depthwise_block(steps.first(size))) return size;
  }
  return 1;
}

/// Where two groups would share a step, the one that keeps the wider tensor on the chip wins.
bool yields_to_next(std::span<const Problem> steps) {
  const auto width = [&](size_t i) { return steps[i].body->outputs.front().shape().back().value(); };
  return depthwise_block_size(steps.subspan(1)) > 1 ||
         (steps.size() > 2 && is_chain(steps[1], steps[2]) && width(1) > width(0));
}

}  // namespace

bool feeds(const Problem& first, const Problem& second) {
  const Node* anchor = anchor_of(*second.body);
  const auto slot = anchor ? input_slot(second, anchor->inputs[0]) : std::nullopt;
  if (!slot || second.slots[*slot].buffer != first.slots.back().buffer) return false;
  // The epilogue would read it from memory, where it has not yet arrived.
  size_t uses = 0;
  for (const auto& node : second.body->nodes()) {
    uses += std::ranges::count_if(node->inputs, [&](Value input) {
      const auto other = input_slot(second, input);
      return other && second.slots[*other].buffer == first.slots.back().buffer;
    });
  }
  const Shape& made = first.body->outputs.front().shape();
  const Shape& read = anchor->inputs[0].shape();
  return uses == 1 && !made.empty() && !read.empty() && made.back() == read.back();
}

size_t group_size(std::span<const Problem> steps) {
  if (steps.size() < 2) return 1;
  if (is_pooled_stem(steps[0], steps[1])) return 2;
  if (const size_t size = depthwise_block_size(steps); size > 1) return size;
  return is_chain(steps[0], steps[1]) && !yields_to_next(steps) ? 2 : 1;
}

std::vector<Candidate> group_candidates(std::span<const Problem> group, const std::vector<Candidate>& apart,
                                        const Bindings& profile) {
  std::vector<Candidate> candidates = {in_sequence("apart", apart)};
  const auto add = [&](std::vector<Candidate> more) { std::ranges::move(more, std::back_inserter(candidates)); };
  if (is_pooled_stem(group[0], group[1])) {
    add(pooled_stem_candidates(group[0], group[1], profile));
  } else if (is_depthwise_block(group)) {
    add(depthwise_block_candidates(group, profile));
    // Without the last product, the channels can go to different blocks, which suits small images.
    constexpr int64_t few_pixels = 8192;
    const Shape& result = group.back().body->outputs.front().shape();
    const bool may_part = group.size() == 3 && (candidates.size() == 1 ||
                                                typical(element_count(result) / result.back(), profile) <= few_pixels);
    for (const Candidate& front :
         may_part ? depthwise_block_candidates(group.first(2), profile) : std::vector<Candidate>())
      candidates.push_back(in_sequence(front.name + ", then the projection", {front, apart.back()}));
  } else {
    add(chain_candidates(group[0], group[1], profile));
  }
  return candidates;
}

}  // namespace ingot::cuda
