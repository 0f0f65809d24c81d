#include "passes/storage.hpp"

#include <algorithm>
#include <set>
#include <unordered_map>

#include "ops/attention.hpp"
#include "ops/elementwise.hpp"
#include "ops/matmul.hpp"
#include "ops/movement.hpp"
#include "ops/ordering_ops.hpp"
#include "ops/reduction.hpp"
#include "ops/sources.hpp"
#include "ops/window.hpp"

namespace ingot {
namespace {

// These bound the size of a kernel and of its argument list.
constexpr size_t max_epilogue_ops = 32;
constexpr int64_t max_step_ops = 96;
constexpr int64_t ops_for_each_part = 8;  ///< The parts of a concatenation are loops of their own.
constexpr size_t max_copies_of_movement = 4;

bool is_elementwise(const Node& node) { return node.op.is<Map>() || node.op.is<Cast>(); }
bool rereads_operands(const Node& node) {
  return node.op.is<Conv>() || node.op.is<MatMul>() || node.op.is<Pool>() || node.op.is<Attention>();
}

bool quantizes(const Node& node) {
  return node.op.is<Cast>() && size_of(node.types.front().dtype) == 1 && node.types.front().dtype != DType::boolean &&
         size_of(node.inputs[0].dtype()) > 1;
}

/// Whether it only turns 8-bit codes back into numbers, which its readers can do from a quarter of the bytes.
bool dequantizes(const Node& node) {
  if (!is_elementwise(node)) return false;
  const Node& first = *node.inputs[0].node;
  const bool is_scaling = node.op.is<Cast>() || (node.inputs.size() == 2 && node.inputs[1].made_by<Constant>());
  return is_scaling && !quantizes(node) && (quantizes(first) || dequantizes(first));
}

/// Whether its rows lie far apart in memory, or finding them takes divisions.
bool is_scrambled(Value table) {
  constexpr int64_t long_row = 8;
  bool is_reshaped = false;
  for (; table.made_by<Reshape>() || table.made_by<Transpose>() || table.made_by<Slice>(); table = table.operand(0)) {
    is_reshaped = is_reshaped || table.made_by<Reshape>();
    const auto* transpose = table.made_by<Transpose>();
    if (!transpose) continue;
    const bool spreads_rows =
        std::cmp_less(transpose->perm.back() + 1, table.rank()) && table.shape().back().bounds().low >= long_row;
    if (is_reshaped || spreads_rows) return true;
  }
  return false;
}

double guessed_elements(const Shape& shape) {
  constexpr int64_t guess = 32;
  double elements = 1;
  for (const Dim& size : shape) {
    Bindings guesses;
    size.for_each_symbol(
        [&](const Atom& symbol) { guesses[symbol.text] = std::clamp(guess, symbol.bounds.low, symbol.bounds.high); });
    elements *= static_cast<double>(size.evaluate(guesses));
  }
  return elements;
}

bool gathers_much_of_scrambled_table(const Node& node) {
  constexpr double slowdown = 8;
  const auto* gather = node.op.as<Gather>();
  return gather && std::cmp_less(gather->axis + 1, node.inputs[0].rank()) && is_scrambled(node.inputs[0]) &&
         slowdown * guessed_elements(node.result().shape()) >= guessed_elements(node.inputs[0].shape());
}

/// One way in which a step walks over a value. Nodes reached by the same walk are computed once for each element.
struct Walk {
  size_t step;   ///< The place of the step's result among the nodes.
  bool repeats;  ///< Some elements are read more than once.
};

struct NodeInfo {
  std::vector<size_t> users;  ///< One for each use. A graph output counts as a use past the last node.
  std::set<size_t> walks;
  size_t depth = 0;  ///< The most anchors on a path to it.
  bool must_store = false;
  bool in_epilogue = false;
  bool feeds_epilogue = false;  ///< An anchor, or an op of its epilogue, other than the last.
};

class StorageChooser {
 public:
  StorageChooser(const Graph& graph, const FusionPolicy& policy)
      : nodes_(graph.nodes()), policy_(policy), info_(nodes_.size()), step_sizes_(nodes_.size()) {
    for (size_t place = 0; place < nodes_.size(); ++place) {
      places_[nodes_[place].get()] = place;
      for (const Value& input : nodes_[place]->inputs) info(input).users.push_back(place);
    }
    for (const Value& output : graph.outputs) {
      info(output).users.push_back(nodes_.size());
      info(output).must_store = true;
    }
  }

  std::unordered_set<const Node*> run() && {
    // Deeper anchors choose first: a residual sum joins the operand that is ready last.
    std::set<std::pair<size_t, size_t>, std::greater<>> anchors;
    for (size_t place = 0; place < nodes_.size(); ++place) {
      size_t& depth = info_[place].depth;
      for (const Value& input : nodes_[place]->inputs) depth = std::max(depth, info(input).depth);
      if (is_anchor(*nodes_[place])) anchors.emplace(++depth, place);
    }
    for (const auto& [depth, place] : anchors) claim_epilogue(place);
    for (size_t place = nodes_.size(); place-- > 0;) decide(place);
    return std::move(stored_);
  }

 private:
  NodeInfo& info(Value value) { return info_[places_.at(value.node)]; }

  bool takes_epilogue(const Op& op) const {
    return op.is<Concat>() ? policy_.concat_takes_epilogue : !is_ordering_op(op);
  }

  /// Takes the longest run of elementwise users after which only the last one's result is still needed.
  void claim_epilogue(size_t anchor) {
    std::vector<size_t> run = {anchor};
    size_t length = 1;
    std::multiset<size_t> waiting(info_[anchor].users.begin(), info_[anchor].users.end());
    while (!waiting.empty() && run.size() <= max_epilogue_ops && takes_epilogue(nodes_[anchor]->op)) {
      const size_t next = *waiting.begin();
      if (next == nodes_.size() || !is_elementwise(*nodes_[next]) || info_[next].in_epilogue ||
          nodes_[next]->types.front().shape != nodes_[anchor]->types.front().shape) {
        break;
      }
      waiting.erase(next);
      run.push_back(next);
      if (waiting.empty() && !dequantizes(*nodes_[next])) length = run.size();
      waiting.insert(info_[next].users.begin(), info_[next].users.end());
    }
    for (size_t i = 0; i < length; ++i) {
      info_[run[i]].in_epilogue = true;
      (i + 1 < length ? info_[run[i]].feeds_epilogue : info_[run[i]].must_store) = true;
    }
  }

  bool is_worth_storing(const Node& node, const NodeInfo& self) const {
    if (self.feeds_epilogue) return false;
    if (self.must_store) return true;
    if (node.inputs.empty()) return false;
    const auto any_walk = [&](auto test) {
      return std::ranges::any_of(self.walks, [&](size_t w) { return test(walks_[w]); });
    };
    if (any_walk([&](const Walk& walk) { return step_sizes_[walk.step] >= max_step_ops; })) return true;
    if (!node.op.is<Map>() && !quantizes(node)) return self.walks.size() > max_copies_of_movement;
    return (self.walks.size() > 1 && !dequantizes(node)) || any_walk([](const Walk& walk) { return walk.repeats; });
  }

  size_t add_walk(Walk walk) {
    walks_.push_back(walk);
    return walks_.size() - 1;
  }

  void decide(size_t place) {
    const Node& node = *nodes_[place];
    NodeInfo& self = info_[place];
    if (node.op.is<Parameter>() || node.op.is<Constant>()) return;
    if (is_worth_storing(node, self)) {
      if (node.op.is<Reshape>()) {
        info(node.inputs[0]).must_store = true;
        return;
      }
      stored_.insert(&node);
      self.walks = {add_walk({place, false})};
    }
    for (const size_t walk : self.walks) {
      step_sizes_[walks_[walk].step] += node.op.is<Concat>() ? -ops_for_each_part * std::ssize(node.inputs) : 1;
      for (size_t i = 0; i < node.inputs.size(); ++i) pass_on(node, i, walk);
    }
  }

  void pass_on(const Node& node, size_t index, size_t walk) {
    const Value operand = node.inputs[index];
    if (needs_stored_operand(node, index, policy_)) {
      info(operand).must_store = true;
    } else if (is_elementwise(node) && operand.shape() == node.types.front().shape) {
      info(operand).walks.insert(walk);
    } else {
      const bool rereads = (rereads_operands(node) || node.op.is<Gather>()) && !policy_.reads_once(node, index);
      const bool repeats = walks_[walk].repeats || is_elementwise(node) || rereads || node.op.is<Broadcast>() ||
                           (node.op.is<Pad>() && index == 1);
      info(operand).walks.insert(add_walk({walks_[walk].step, repeats}));
    }
  }

  const std::vector<std::unique_ptr<const Node>>& nodes_;
  const FusionPolicy& policy_;
  std::unordered_map<const Node*, size_t> places_;
  std::vector<NodeInfo> info_;
  std::vector<int64_t> step_sizes_;
  std::vector<Walk> walks_;
  std::unordered_set<const Node*> stored_;
};

}  // namespace

bool is_anchor(const Node& node) {
  return rereads_operands(node) || node.op.is<Reduce>() || node.op.is<Softmax>() || node.op.is<Normalize>() ||
         node.op.is<Concat>() || is_ordering_op(node.op);
}

bool needs_stored_operand(const Node& node, size_t index, const FusionPolicy& policy) {
  if (policy.stores_scrambled_tables && index == 0 && gathers_much_of_scrambled_table(node)) return true;
  return is_ordering_op(node.op) || (rereads_operands(node) && !policy.reads_through(node, index));
}

std::unordered_set<const Node*> choose_stored(const Graph& graph, const FusionPolicy& policy) {
  return StorageChooser(graph, policy).run();
}

}  // namespace ingot
