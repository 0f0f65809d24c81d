#pragma once

#include <compare>
#include <set>

#include "import/tf/format/schema.hpp"

namespace ingot::tf {

/// One end of an edge: an output of a node, or the mere fact that the node has run.
struct Port {
  size_t node = 0;
  size_t index = 0;
  std::string_view output = {};  ///< In a function, the op's name for the list of outputs that `index` counts in.
  bool is_control = false;

  auto operator<=>(const Port&) const = default;
};

/// The nodes of a graph or a function, with names resolved. A function's arguments are numbered after its nodes.
class Body {
 public:
  explicit Body(const std::vector<NodeDef>& nodes, const Names& arguments = {});

  const std::vector<NodeDef>& nodes() const { return *nodes_; }
  Port argument(size_t i) const { return {nodes_->size() + i}; }

  /// Reads "node", "node:1", "node:output:1" or "^node". Nothing if there is no such node.
  std::optional<Port> find(std::string_view reference) const;
  /// For a name in the file itself, where a miss is damage.
  Port at(std::string_view reference) const;
  const std::vector<Port>& inputs(size_t node) const { return inputs_[node]; }

  /// The nodes that `roots` need when the ports in `fed` are given, each after those that it reads, cycles aside.
  std::vector<size_t> schedule(const std::vector<Port>& roots, const std::set<Port>& fed) const;
  /// The same, given the ports for which `is_given` holds. `needs_of` may replace the inputs of a node.
  std::vector<size_t> schedule_until(const std::vector<Port>& roots, const std::function<bool(const Port&)>& is_given,
                                     const std::function<const std::vector<Port>*(size_t)>& needs_of = {}) const;

 private:
  const std::vector<NodeDef>* nodes_;
  std::unordered_map<std::string_view, size_t> numbers_;
  std::unordered_map<std::string_view, size_t> arguments_;
  std::vector<std::vector<Port>> inputs_;
};

}  // namespace ingot::tf
