// Control flow that is decided when the engine is built.
#include "import/onnx/scope.hpp"
#include "import/onnx/table.hpp"

namespace ingot::onnx {
namespace {

Values branch(Builder& /*b*/, OnnxNode& n) {
  const std::optional<double> condition = scalar_of(n.input(0));
  if (!condition) OnnxNode::refuse("a condition that is not known until the model runs");
  const auto then_branch = n.attr<Subgraph>("then_branch");
  const auto else_branch = n.attr<Subgraph>("else_branch");
  return n.scope().import_subgraph(*condition != 0 ? *then_branch : *else_branch);
}

constexpr auto rows = std::to_array<OnnxOp>({
    {"If", branch},
});

}  // namespace

OnnxOps control_ops() { return rows; }

}  // namespace ingot::onnx
