#include "import/onnx/table.hpp"

#include "import/onnx/importer.hpp"

namespace ingot {
namespace onnx {
namespace {

/// By op type, then by first opset.
using RowIndex = std::map<std::string_view, std::map<int64_t, const OnnxOp*>>;

const RowIndex& all_rows() {
  static const RowIndex rows = [] {
    RowIndex index;
    for (const OnnxOps family :
         {activation_ops(), control_ops(), grid_sample_ops(), indexing_ops(), math_ops(), movement_ops(), norm_ops(),
          ordering_ops(), product_ops(), reduction_ops(), resize_ops(), shape_ops(), window_ops()}) {
      for (const OnnxOp& row : family) index[row.type][row.since.opset] = &row;
    }
    return index;
  }();
  return rows;
}

}  // namespace

const OnnxOp* find_op(const NodeProto& node, int64_t opset) {
  const auto versions = all_rows().find(qualified_type_of(node));
  if (versions == all_rows().end()) return nullptr;
  return std::prev(versions->second.upper_bound(opset))->second;
}

}  // namespace onnx

std::vector<std::string> supported_onnx_ops() {
  std::vector<std::string> types;
  for (const auto& [type, versions] : onnx::all_rows()) types.emplace_back(type);
  return types;
}

}  // namespace ingot
