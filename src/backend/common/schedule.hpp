#pragma once

#include "ir/graph.hpp"

namespace ingot {

using BufferId = size_t;

/// The storage of one tensor, and of the reshapes that rename it.
struct Buffer {
  enum class Kind : std::uint8_t { input, output, constant, temporary };
  Kind kind;
  DType dtype;  ///< As stored. A backend may narrow that of a temporary.
  Dim elements;
  size_t index = 0;      ///< Which input or output of the model.
  Tensor constant = {};  ///< The elements of a constant.
};

/// One Fused node.
struct Step {
  Region body;
  std::vector<BufferId> inputs;  ///< One for each parameter of the body.
  BufferId output;
  std::string source;  ///< The anchor's source, or else the result's.
};

/// A fused graph as steps in running order over flat buffers.
struct Schedule {
  std::vector<Buffer> buffers;
  std::vector<Step> steps;
};

Schedule make_schedule(const Graph& fused);

/// The names of a step's ops in order, such as {"conv", "add", "max"}.
std::vector<std::string> op_names(const Step& step);

}  // namespace ingot
