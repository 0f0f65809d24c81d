#include "import/tf/expansion.hpp"

#include <algorithm>

namespace ingot::tf {
namespace {

constexpr size_t max_nodes = size_t{1} << 22U;

using KnownSizes = std::map<std::string_view, size_t>;

/// The op itself may be a function.
Names possible_callees(const NodeDef& node) {
  Names names = {node.op};
  for (const std::string_view key : {"f", "then_branch", "else_branch", "branches", "cond", "body"})
    std::ranges::copy(node.attribute(key).functions, std::back_inserter(names));
  return names;
}

size_t expanded_size(Translator& t, std::string_view function, size_t depth_left, KnownSizes& known) {
  if (depth_left == 0 || !t.source().graph.encoded_functions.contains(function)) return 0;
  const auto [entry, is_new] = known.try_emplace(function, 0);
  if (!is_new) return entry->second;
  size_t size = 0;
  for (const NodeDef& node : t.function(function).definition.nodes) {
    ++size;
    // The work of importing nested loops doubles at each level.
    const size_t weight = node.op.ends_with("While") ? 2 : 1;
    for (const std::string_view callee : possible_callees(node))
      size += weight * expanded_size(t, callee, depth_left - 1, known);
    if (size <= max_nodes) continue;
    throw Error({.cause = format("its functions and loops come to more than {} nodes", max_nodes),
                 .fix = "export the model with one tf.while_loop in place of repeated calls or nested loops"});
  }
  return entry->second = size;
}

}  // namespace

void require_bounded_expansion(Translator& t, std::string_view function, size_t max_depth) {
  KnownSizes known;
  expanded_size(t, function, max_depth, known);
}

}  // namespace ingot::tf
