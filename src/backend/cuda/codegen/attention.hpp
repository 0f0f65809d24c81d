// What the generators of the attention kernels share.
#pragma once

#include <array>

#include "backend/cuda/codegen/gemm.hpp"

namespace ingot::cuda {

/// Whether the kernels take an Attention with these inputs: float32, with heads of a known and modest size.
bool fits_attention_kernel(const Values& inputs);

/// A step whose anchor is an Attention.
struct AttentionStep {
  AttentionStep(Problem step, Bindings sizes_to_tune_for);

  Problem problem;
  Bindings profile;
  const Node* anchor;
  DType element;

  Dim heads() const { return anchor->result().shape()[0] * anchor->result().shape()[2]; }  ///< Of all items.
  const Dim& queries() const { return anchor->result().shape()[1]; }
  const Dim& keys() const { return anchor->inputs[1].shape()[1]; }
  int64_t key_size() const { return anchor->inputs[1].shape()[3].value(); }
  int64_t value_size() const { return anchor->inputs[2].shape()[3].value(); }
  Dim tiles(int64_t rows) const { return heads() * ceil_div(queries(), rows); }
  /// How many different rows of the bias a thread needs.
  int64_t bias_rows() const { return anchor->inputs.size() < 4 ? 0 : anchor->inputs[3].shape()[2] == 1 ? 1 : 2; }

  /// From one of `heads()` to the item and head in input `input`.
  Shape item_and_head(size_t input, const Dim& head) const;
  /// Each operand where it lies, if a kernel can copy it from there, or else a dense copy.
  std::array<WordRows, 3> add_operands(Operands& operands) const;
  /// Opens G, with what attention_rows.cuh reads.
  void open_struct_for(SourceWriter& out, int64_t tile_rows) const;
};

std::vector<Candidate> portable_attention_candidates(const AttentionStep& step);
/// None, unless the GPU is a Hopper and the operands have 16 bits.
std::vector<Candidate> hopper_attention_candidates(const AttentionStep& step);

}  // namespace ingot::cuda
