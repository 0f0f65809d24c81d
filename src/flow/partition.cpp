#include "flow/partition.hpp"

#include <algorithm>
#include <unordered_set>

#include "flow/stages.hpp"
#include "ir/unmapped.hpp"
#include "passes/rewrite.hpp"

namespace ingot::flow {
namespace {

/// A graph that takes copies of nodes, and makes their constants again as they are asked for.
class Copy {
 public:
  /// `from_outside` gives the value for any other operand that has not been copied.
  Values of(const Values& old, const std::function<Value(Value)>& from_outside = {}) {
    for (const Value& value : old) {
      if (mapped[value]) continue;
      if (is_made_anywhere(*value.node)) {
        mapped.copy(*value.node, {}, graph, is_interpreted ? unmapped(value.node->op) : value.node->op);
      } else {
        mapped[value] = from_outside(value);
      }
    }
    return mapped(old);
  }

  bool is_interpreted = false;  ///< Then calls read its constants, while backends take what they need of theirs.
  Graph graph = {};
  ValueMap mapped = {};
};

class Partitioner {
 public:
  Partitioner(const Graph& old, bool has_gpu, bool is_region)
      : old_(old),
        has_gpu_(has_gpu),
        stages_(arrange_in_stages(old, has_gpu, is_region)),
        escaping_(old.outputs.begin(), old.outputs.end()) {
    for (const Stage& stage : stages_) {
      const std::unordered_set<const Node*> members(stage.nodes.begin(), stage.nodes.end());
      for (const Node* node : stage.nodes) {
        for (const Value& input : node->inputs) {
          if (!members.contains(input.node)) escaping_.insert(input);
        }
      }
    }
  }

  Graph run() && {
    for (const Stage& stage : stages_) {
      if (stage.place != Place::interpreter) {
        add_segment(stage);
        continue;
      }
      for (const Node* node : stage.nodes) {
        const Op op =
            with_regions(node->op, [&](const Graph& region) { return Partitioner(region, has_gpu_, true).run(); });
        outer_.mapped.copy(*node, outer_.of(node->inputs), outer_.graph, unmapped(op));
      }
    }
    outer_.graph.outputs = outer_.of(old_.outputs);
    return std::move(outer_.graph);
  }

 private:
  void add_segment(const Stage& stage) {
    Copy inner;
    Values inputs;
    Values outputs;
    const auto parameter_for = [&](Value value) {
      return inner.graph.add_parameter(inputs.emplace_back(value).type());
    };
    for (const Node* node : stage.nodes) {
      inner.mapped.copy(*node, inner.of(node->inputs, parameter_for), inner.graph);
      if (escaping_.contains(node->result())) outputs.push_back(node->result());
    }
    inner.graph.outputs = inner.of(outputs);
    const Segment segment{{std::make_shared<const Graph>(std::move(inner.graph))},
                          has_gpu_ && stage.place == Place::device};
    Checks none;
    const Node& made = outer_.graph.append(segment, outer_.of(inputs), none);
    for (size_t i = 0; i < outputs.size(); ++i) outer_.mapped[outputs[i]] = made.result(i);
  }

  const Graph& old_;
  bool has_gpu_;
  std::vector<Stage> stages_;
  std::unordered_set<Value> escaping_;
  Copy outer_{.is_interpreted = true};
};

}  // namespace

bool has_only_kernels(const Graph& graph) {
  return std::ranges::none_of(graph.nodes(), [](const auto& node) { return needs_interpreter(*node); });
}

Graph partition(const Graph& graph, bool has_gpu) { return Partitioner(graph, has_gpu, false).run(); }

}  // namespace ingot::flow
