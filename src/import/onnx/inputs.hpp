#pragma once

#include "import/common/import.hpp"
#include "import/onnx/schema.hpp"

namespace ingot::onnx {

/// The graph's inputs, less the weights that older files list among them.
Names declared_inputs(const GraphProto& graph);

/// The type of each input, with a symbol for each unknown size.
Types input_types(const std::vector<ValueInfo>& inputs, const ImportOptions& options);

}  // namespace ingot::onnx
