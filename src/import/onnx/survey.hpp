#pragma once

#include "import/common/survey.hpp"
#include "import/onnx/prune.hpp"

namespace ingot::onnx {

/// The inputs and outputs as the file declares them, and the nodes between them.
SignatureReport survey_of(const ModelProto& model, const PrunedGraph& graph, const Names& inputs, const Names& outputs);

}  // namespace ingot::onnx
