#pragma once

#include "backend/cuda/codegen/tactic.hpp"

namespace ingot::cuda {

/// Whether the kernel takes an Attention with these inputs: float32, with heads of a known and modest size.
bool fits_attention_kernel(const Values& inputs);

std::vector<Candidate> attention_candidates(const Problem& problem, const Bindings& profile);

}  // namespace ingot::cuda
