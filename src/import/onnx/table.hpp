// The import tables: one row for each ONNX op, and another wherever a later opset changed its meaning.
#pragma once

#include <span>

#include "import/onnx/datum.hpp"
#include "import/onnx/node.hpp"

namespace ingot::onnx {

constexpr int64_t newest_opset = 29;

struct OnnxOp {
  std::string_view type;  ///< After its domain if it has one, as in "com.microsoft.Gelu".
  /// May leave off trailing outputs; a model that uses one of those is refused.
  Values (*import)(Builder& b, OnnxNode& n);
  /// Set on a row that replaces an earlier one for the same op. It is a version of the op's own domain.
  Since since = {};
};
using OnnxOps = std::span<const OnnxOp>;

/// The row of an op that gives sequences or optionals, or passes them on.
struct DataOp {
  std::string_view type;
  Data (*import)(Builder& b, OnnxNode& n);
};
using DataOps = std::span<const DataOp>;

bool has_row(const NodeProto& node);
/// The node must have one.
Data import_with_row(Builder& b, const NodeProto& node, int64_t opset, OnnxNode& reader);

// The families, each in its file under rows/.
DataOps control_ops();
DataOps sequence_ops();
OnnxOps feature_ops();
OnnxOps linear_model_ops();
OnnxOps ngram_ops();
OnnxOps recurrent_ops();
OnnxOps string_ops();
OnnxOps tree_ops();

OnnxOps activation_ops();
OnnxOps grid_sample_ops();
OnnxOps indexing_ops();
OnnxOps math_ops();
OnnxOps movement_ops();
OnnxOps norm_ops();
OnnxOps ordering_ops();
OnnxOps product_ops();
OnnxOps reduction_ops();
OnnxOps resize_ops();
OnnxOps shape_ops();
OnnxOps window_ops();
OnnxOps attention_ops();
OnnxOps cast_ops();
OnnxOps gguf_ops();
OnnxOps image_ops();
OnnxOps linear_attention_ops();
OnnxOps microsoft_ops();
OnnxOps microsoft_attention_ops();
OnnxOps microsoft_quantized_ops();
OnnxOps packing_ops();
OnnxOps pool_ops();
OnnxOps quantized_ops();
OnnxOps random_ops();
OnnxOps region_of_interest_ops();
OnnxOps signal_ops();
OnnxOps training_ops();

}  // namespace ingot::onnx
