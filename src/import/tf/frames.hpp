// The loops and conditionals of TensorFlow 1, which the graph spells in Enter, Switch, Merge and Exit nodes.
#pragma once

#include "import/tf/body.hpp"

namespace ingot::tf {

/// Whether the node is `op` or its twin for references.
bool is_op(const NodeDef& node, std::string_view op);

/// The part of a loop that some outputs need.
struct LoopFrame {
  struct Carried {
    size_t merge;
    Port initial;  ///< An Enter node.
    Port next;     ///< A NextIteration node.
  };
  Port condition;  ///< The LoopCond node.
  std::vector<Carried> state = {};
  std::map<size_t, size_t> exits = {};  ///< The Merge node whose last value each Exit node gives.
  std::vector<Port> enters = {};
};

/// Finds the nodes that must be translated together.
class Frames {
 public:
  /// Only what `roots` need counts, since training adds much to a loop.
  Frames(const Body& body, const std::vector<Port>& roots, const std::set<Port>& fed);

  /// Null unless the node is the Exit of a well-formed loop.
  const LoopFrame* loop_of(size_t exit) const;
  /// The Merge nodes that end the same tf.cond as this one, itself included.
  std::vector<size_t> siblings_of(size_t merge) const;
  /// What must have run before the node: for one that ends a loop or a conditional, all that goes into it.
  const std::vector<Port>& needs_of(size_t node) const;

 private:
  std::optional<size_t> producer(size_t node, size_t input, std::string_view op) const;
  void add_exit(size_t exit);
  void complete(LoopFrame& loop);
  void group_merges(const std::vector<size_t>& merges);

  const Body* body_;
  std::map<size_t, LoopFrame> loops_;  ///< By LoopCond node.
  std::map<size_t, size_t> conditions_;
  std::map<size_t, std::vector<size_t>> siblings_;
  std::map<size_t, std::vector<Port>> needs_;
};

}  // namespace ingot::tf
