#include "import/onnx/table.hpp"

#include <algorithm>

#include "import/onnx/importer.hpp"

namespace ingot {
namespace onnx {
namespace {

/// By op type, then by first opset.
using RowIndex = std::map<std::string_view, std::map<int64_t, const OnnxOp*>>;

const RowIndex& all_rows() {
  static const RowIndex rows = [] {
    RowIndex index;
    for (const OnnxOps family : {activation_ops(),
                                 grid_sample_ops(),
                                 indexing_ops(),
                                 math_ops(),
                                 movement_ops(),
                                 norm_ops(),
                                 ordering_ops(),
                                 product_ops(),
                                 reduction_ops(),
                                 resize_ops(),
                                 shape_ops(),
                                 window_ops(),
                                 attention_ops(),
                                 cast_ops(),
                                 gguf_ops(),
                                 image_ops(),
                                 linear_attention_ops(),
                                 microsoft_ops(),
                                 microsoft_attention_ops(),
                                 microsoft_quantized_ops(),
                                 packing_ops(),
                                 pool_ops(),
                                 quantized_ops(),
                                 random_ops(),
                                 region_of_interest_ops(),
                                 signal_ops(),
                                 training_ops(),
                                 feature_ops(),
                                 linear_model_ops(),
                                 ngram_ops(),
                                 recurrent_ops(),
                                 string_ops(),
                                 tree_ops()}) {
      for (const OnnxOp& row : family) index[row.type][row.since.opset] = &row;
    }
    return index;
  }();
  return rows;
}

const std::map<std::string_view, const DataOp*>& data_rows() {
  static const auto rows = [] {
    std::map<std::string_view, const DataOp*> index;
    for (const DataOps family : {control_ops(), sequence_ops()}) {
      for (const DataOp& row : family) index[row.type] = &row;
    }
    return index;
  }();
  return rows;
}

/// The rows describe opset 7 and later. Most ops meant the same before, and an attribute that did not last is refused
/// like any other that no row reads.
void admit_early_version(Name type, OnnxNode& n) {
  for (const Name name : {"consumed_inputs", "broadcast", "output_sequence"}) n.waive(name);
  if ((type == "BatchNormalization" || type == "Dropout") && !n.flag("is_test")) {
    OnnxNode::refuse("before opset 7, training mode");
  }
  if ((type == "PRelu" && element_count(n.input(1).shape()) != 1) || (type == "Selu" && !n.in_opset(Since{6}))) {
    OnnxNode::refuse("before opset 7, this form of the op");
  }
}

}  // namespace

bool has_row(const NodeProto& node) {
  const std::string type = qualified_type_of(node);
  return all_rows().contains(type) || data_rows().contains(type);
}

Data import_with_row(Builder& b, const NodeProto& node, int64_t opset, OnnxNode& reader) {
  const std::string type = qualified_type_of(node);
  if (data_rows().contains(type)) return data_rows().at(type)->import(b, reader);
  if (node.domain.empty() && opset < 7) admit_early_version(type, reader);
  const auto& versions = all_rows().at(type);
  const auto later = versions.upper_bound(opset);
  require(later != versions.begin(), "the op does not exist in opset {}", opset);
  const Values results = std::prev(later)->second->import(b, reader);
  return {results.begin(), results.end()};
}

}  // namespace onnx

std::vector<std::string> supported_onnx_ops() {
  std::vector<std::string> types;
  for (const auto& [type, versions] : onnx::all_rows()) types.emplace_back(type);
  for (const auto& [type, row] : onnx::data_rows()) types.emplace_back(type);
  std::ranges::sort(types);
  return types;
}

}  // namespace ingot
