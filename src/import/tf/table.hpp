// The import tables. Each file in ops/ holds the rows of one family.
#pragma once

#include <span>

#include "import/tf/node.hpp"

namespace ingot::tf {

/// An op from tensors to tensors. Its row runs only when every input has a value.
struct TfOp {
  std::string_view name;
  Values (*translate)(Builder& b, TfNode& n);
  /// Functions refer to an output by name. This lists the names, separated by spaces, for an op that has several.
  /// A list of outputs is "name:attribute", where the attribute gives its length or lists its types.
  std::string_view outputs = {};
};

/// What a node gave.
struct Outcome {
  Data outputs = {};
  /// Set if the node did not run. It then stands for each output, and stops the nodes that must run after this one.
  std::optional<Datum> blocked = {};
  /// The results of the Assert ops that whatever must run after this node has to wait for.
  Values guards = {};
};

/// An op that calls, branches, or passes on something other than a tensor. Its row also sees inputs that have failed.
struct FlowOp {
  std::string_view name;
  Outcome (*translate)(Translator& t, TfNode& n);
  std::string_view outputs = {};
};

std::span<const TfOp> bincount_ops();
std::span<const TfOp> convolution_ops();
std::span<const TfOp> image_ops();
std::span<const TfOp> indexing_ops();
std::span<const TfOp> math_ops();
std::span<const TfOp> movement_ops();
std::span<const TfOp> nn_ops();
std::span<const TfOp> ragged_ops();
std::span<const TfOp> ordering_ops();
std::span<const TfOp> reduction_ops();
std::span<const TfOp> scatter_ops();
std::span<const TfOp> segment_ops();
std::span<const TfOp> suppression_ops();
std::span<const TfOp> set_ops();
std::span<const TfOp> shape_ops();
std::span<const TfOp> slice_ops();
std::span<const TfOp> space_to_batch_ops();
std::span<const TfOp> sparse_math_ops();
std::span<const TfOp> sparse_movement_ops();
std::span<const TfOp> decoding_ops();
std::span<const TfOp> example_ops();
std::span<const TfOp> hashing_ops();
std::span<const TfOp> lookup_ops();
std::span<const TfOp> string_ops();
std::span<const FlowOp> table_making_ops();
std::span<const TfOp> audio_ops();
std::span<const TfOp> colour_ops();
std::span<const TfOp> diagonal_ops();
std::span<const TfOp> fake_quantization_ops();
std::span<const TfOp> filtered_resize_ops();
std::span<const TfOp> linalg_ops();
std::span<const TfOp> patch_ops();
std::span<const TfOp> random_ops();
std::span<const TfOp> recurrent_ops();
std::span<const TfOp> special_math_ops();
std::span<const TfOp> warp_ops();
std::span<const FlowOp> complex_ops();
std::span<const FlowOp> fourier_ops();
std::span<const FlowOp> control_ops();
std::span<const FlowOp> debugging_ops();
std::span<const FlowOp> list_ops();
std::span<const FlowOp> state_ops();
std::span<const FlowOp> variable_update_ops();

/// Null if there is no such row.
const TfOp* find_tensor_op(std::string_view name);
const FlowOp* find_flow_op(std::string_view name);

}  // namespace ingot::tf
