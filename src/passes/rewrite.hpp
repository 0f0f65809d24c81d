#pragma once

#include <memory_resource>
#include <unordered_map>

#include "ops/builder.hpp"

namespace ingot {

/// A node that is about to be added to the new graph. Its inputs are already there.
struct Match {
  const Op& op;
  const Values& inputs;
  const Type& type;
  const std::pmr::unordered_map<Value, size_t>& use_counts;

  /// Whether nothing else reads `value`. A rule that is misled by this costs time, never a wrong result.
  bool is_sole_use(Value value) const {
    const auto found = use_counts.find(value);
    return found == use_counts.end() || found->second <= 1;
  }
};

/// Gives a value equal to the match, or nothing.
using Rule = std::optional<Value> (*)(Builder&, const Match&);

/// Rebuilds the graph once, regions included, offering each node to the rules and merging repeated nodes.
/// Sets `changed` if another sweep may find more.
Graph rewrite(const Graph& graph, std::span<const Rule> rules, bool& changed);

/// The op with each of its regions passed through `pass`.
Op with_regions(const Op& op, const std::function<Graph(const Graph&)>& pass);

/// The new graph's value for each value of the old one.
class ValueMap {
 public:
  Value& operator[](Value old) { return map_[old]; }
  Values operator()(const Values& old) const {
    Values mapped;
    mapped.reserve(old.size());
    for (const Value& value : old) mapped.push_back(map_.at(value));
    return mapped;
  }
  /// Appends an old node to `graph` on these inputs, with its own op or else `op`, and maps its results.
  void copy(const Node& old, Values inputs, Graph& graph, const std::optional<Op>& op = {});

 private:
  std::pmr::monotonic_buffer_resource arena_;
  std::pmr::unordered_map<Value, Value> map_{&arena_};
};

}  // namespace ingot
