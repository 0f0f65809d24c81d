#include "passes/own_weights.hpp"

#include <algorithm>

#include "ir/unmapped.hpp"
#include "passes/rewrite.hpp"

namespace ingot {
namespace {

/// Strings may point anywhere, so they are always copied.
Tensor with_own_strings(const Tensor& tensor) {
  int64_t length = 0;
  for (const std::string_view text : tensor.strings()) length += std::ssize(text);
  Tensor letters(DType::u8, {length});
  Tensor strings(DType::string, tensor.shape());
  char* next = letters.data<char>();
  std::ranges::transform(tensor.strings(), strings.data<std::string_view>(), [&](std::string_view text) {
    const char* start = std::exchange(next, std::ranges::copy(text, next).out);
    return std::string_view(start, text.size());
  });
  strings.retain(letters.owner());
  return strings;
}

}  // namespace

Graph with_own_weights(const Graph& old) {
  Graph graph;
  ValueMap mapped;
  for (const auto& node : old.nodes()) {
    const Op op = node->op.edited([&](const Fields& fields) {
      for (const Field& field : fields) {
        if (Tensor* const* tensor = std::get_if<Tensor*>(&field.value))
          **tensor = (*tensor)->dtype() == DType::string ? with_own_strings(**tensor) : unmapped(**tensor);
      }
    });
    mapped.copy(*node, mapped(node->inputs), graph, with_regions(op, with_own_weights));
  }
  graph.outputs = mapped(old.outputs);
  return graph;
}

}  // namespace ingot
