// From the tensors that a user feeds and fetches to a Model.
#pragma once

#include "import/common/import.hpp"
#include "import/tf/translator.hpp"

namespace ingot::tf {

/// An input or an output.
struct Endpoint {
  std::string name;
  Port port;
  int64_t type = 0;  ///< In TensorFlow's numbering.
  PartialShape shape = {};
};

struct Interface {
  std::vector<Endpoint> inputs;
  std::vector<Endpoint> outputs;
};

/// The tensor that a user calls `tensor_name`, with the type and shape that its node declares.
/// If there is none, the error suggests the names in `usual`.
Endpoint endpoint_of(const Source& source, const std::string& tensor_name, const std::vector<Endpoint>& usual = {});

/// `shape` as the graph's own version of TensorFlow meant it.
PartialShape as_meant(const GraphDef& graph, PartialShape shape);

std::vector<Model> translate_model(const Source& source, Interface interface, const ImportOptions& options);

}  // namespace ingot::tf
