#include "import/tf/table.hpp"

#include <algorithm>

#include "import/tf/importer.hpp"

namespace ingot::tf {
namespace {

template <class Row>
using Rows = std::unordered_map<std::string_view, const Row*>;

template <class Row>
Rows<Row> by_name(std::initializer_list<std::span<const Row>> families) {
  Rows<Row> rows;
  for (const auto family : families) {
    for (const Row& row : family) rows[row.name] = &row;
  }
  return rows;
}

const Rows<TfOp>& tensor_rows() {
  static const auto rows = by_name({
      audio_ops(),
      bincount_ops(),
      colour_ops(),
      convolution_ops(),
      decoding_ops(),
      diagonal_ops(),
      example_ops(),
      fake_quantization_ops(),
      filtered_resize_ops(),
      hashing_ops(),
      image_ops(),
      indexing_ops(),
      linalg_ops(),
      lookup_ops(),
      math_ops(),
      movement_ops(),
      nn_ops(),
      ordering_ops(),
      patch_ops(),
      ragged_ops(),
      random_ops(),
      recurrent_ops(),
      reduction_ops(),
      scatter_ops(),
      segment_ops(),
      set_ops(),
      shape_ops(),
      slice_ops(),
      space_to_batch_ops(),
      sparse_math_ops(),
      sparse_movement_ops(),
      special_math_ops(),
      string_ops(),
      suppression_ops(),
      warp_ops(),
  });
  return rows;
}

const Rows<FlowOp>& flow_rows() {
  static const auto rows = by_name({
      complex_ops(),
      control_ops(),
      debugging_ops(),
      fourier_ops(),
      list_ops(),
      state_ops(),
      table_making_ops(),
      variable_update_ops(),
  });
  return rows;
}

template <class Row>
const Row* find_row(const Rows<Row>& rows, std::string_view name) {
  const auto found = rows.find(name);
  return found == rows.end() ? nullptr : found->second;
}

}  // namespace

const TfOp* find_tensor_op(std::string_view name) { return find_row(tensor_rows(), name); }
const FlowOp* find_flow_op(std::string_view name) { return find_row(flow_rows(), name); }

}  // namespace ingot::tf

std::vector<std::string> ingot::supported_tensorflow_ops() {
  std::vector<std::string> names;
  for (const auto& [name, row] : tf::tensor_rows()) names.emplace_back(name);
  for (const auto& [name, row] : tf::flow_rows()) names.emplace_back(name);
  std::ranges::sort(names);
  return names;
}
