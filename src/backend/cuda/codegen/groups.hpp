// Consecutive steps that one kernel can run. It competes with its steps run apart.
#pragma once

#include "backend/cuda/codegen/tactic.hpp"

namespace ingot::cuda {

/// How many of the leading steps form a group. 1 if none do.
size_t group_size(std::span<const Problem> steps);

/// The tactics worth timing for a group. The first runs `apart`, which holds each step's best.
std::vector<Candidate> group_candidates(std::span<const Problem> group, const std::vector<Candidate>& apart,
                                        const Bindings& profile);

/// Whether the first operand of the second step's anchor is the first step's result, as it is stored.
bool feeds(const Problem& first, const Problem& second);
/// The same, and nothing else reads it.
inline bool feeds_only(const Problem& first, const Problem& second) {
  return feeds(first, second) && first.slots.back().readers == 1;
}

// Each kind of group, in the file of its generator.

bool is_pooled_stem(const Problem& convolution, const Problem& pool);
std::vector<Candidate> pooled_stem_candidates(const Problem& convolution, const Problem& pool, const Bindings& profile);

bool is_chain(const Problem& first, const Problem& second);
std::vector<Candidate> chain_candidates(const Problem& first, const Problem& second, const Bindings& profile);

/// A depthwise convolution with a pointwise one on one side or both.
bool is_depthwise_block(std::span<const Problem> group);
std::vector<Candidate> depthwise_block_candidates(std::span<const Problem> group, const Bindings& profile);

}  // namespace ingot::cuda
