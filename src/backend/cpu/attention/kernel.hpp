#pragma once

#include "backend/cpu/kernel.hpp"
#include "passes/rewrite.hpp"

namespace ingot::cpu {

/// Spells out each Attention that the kernel cannot take: those that are not float32.
std::optional<Value> expand_other_attention(Builder& b, const Match& m);

/// Whether the kernel reads this operand of an Attention in place, through its strides.
bool attention_reads_through(const Node& anchor, size_t index);

/// Null unless the step's anchor is an Attention. Its operands must be strided views of the step's inputs.
Kernel attention_kernel(const Step& step, const StepFormat& format);

}  // namespace ingot::cpu
