#include "flow/stages.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <unordered_map>

#include "ops/block_weights.hpp"
#include "ops/builder.hpp"
#include "ops/lists.hpp"
#include "ops/matmul.hpp"
#include "ops/movement.hpp"
#include "ops/regions.hpp"
#include "ops/sources.hpp"
#include "ops/window.hpp"

namespace ingot::flow {
namespace {

using Symbols = std::set<std::string>;

/// Levels cycle through the places, so level % 3 is a Place.
constexpr int64_t place_count = 3;

struct NodeInfo {
  Place place = Place::device;
  bool follows_from_small = false;  ///< It can be computed on the host without fetching anything large.
  bool follows_from_shapes = false;
  bool follows_heavy = false;  ///< It is a convolution or a product, or follows from one on its level.
  bool steers = false;         ///< The host needs its value.
  int64_t level = 0;
  int64_t latest = std::numeric_limits<int64_t>::max();
  size_t group = 0;
};

bool is_small(const Type& type) {
  return is_numeric(type.dtype) && element_count(type.shape).constant().value_or(max_extent) <= max_symbolic_elements;
}

bool is_heavy(const Node& node) { return node.op.is<Conv>() || node.op.is<MatMul>(); }

/// Whether an interpreted op looks at this operand, rather than only passing it on.
bool reads_on_host(const Node& node, size_t index) {
  if (node.op.is<If>()) return index == 0 || !is_float(node.inputs[index].dtype());
  if (node.op.is<While>()) return !is_float(node.inputs[index].dtype());
  return !becomes_item(node.op, index);
}

/// The sizes that the data decides, among those that the node's kernels depend on.
Symbols data_symbols_of(const Node& node) {
  Symbols symbols;
  const auto note = [&](const Atom& symbol) {
    if (symbol.text.starts_with('$')) symbols.insert(symbol.text);
  };
  for_each_symbol(node.op, note);
  for (const Value& input : node.inputs) {
    if (input.made_by<Symbolic>()) for_each_symbol(input.node->op, note);
    for (const Dim& size : input.shape()) size.for_each_symbol(note);
  }
  return symbols;
}

class Arranger {
 public:
  Arranger(const Graph& graph, bool has_gpu, bool is_region) : graph_(graph) {
    for (const auto& node : graph.nodes()) {
      if (!is_made_anywhere(*node)) nodes_.push_back(node.get());
    }
    choose_places();
    if (has_gpu) move_steering_to_host(is_region);
    schedule_early();
    schedule_late();
  }

  std::vector<Stage> stages() && {
    std::map<int64_t, std::vector<const Node*>> levels;
    for (const Node* node : nodes_) levels[info_[node].level].push_back(node);
    std::vector<Stage> stages;
    for (auto& [level, nodes] : levels) {
      const auto place = static_cast<Place>(level % place_count);
      if (place == Place::device) {
        std::ranges::move(split_by_symbols(nodes, level), std::back_inserter(stages));
      } else {
        stages.push_back({place, std::move(nodes)});
      }
    }
    return stages;
  }

 private:
  NodeInfo& info(Value value) { return info_[value.node]; }

  void choose_places() {
    for (const Node* node : nodes_) {
      const auto is_outside = [&](Value x) {
        return !is_made_anywhere(*x.node) && info(x).place == Place::interpreter;
      };
      const bool is_view = node->op.is<Reshape>() && is_outside(node->inputs[0]);
      NodeInfo& self = info_[node];
      if (node->op.is<Parameter>() || is_view || needs_interpreter(*node)) self.place = Place::interpreter;
      self.follows_from_shapes = self.place != Place::interpreter && std::ranges::all_of(node->inputs, [&](Value x) {
                                   return is_made_anywhere(*x.node) || info(x).follows_from_shapes;
                                 });
      self.follows_from_small =
          self.place == Place::interpreter || (!is_heavy(*node) && std::ranges::all_of(node->inputs, [&](Value x) {
            return is_made_anywhere(*x.node) || (is_small(x.type()) && info(x).follows_from_small);
          }));
    }
  }

  /// Sizes, counters and conditions that come from shapes would otherwise make the host wait for the GPU.
  void move_steering_to_host(bool is_region) {
    for (const Value& output : graph_.outputs) {
      info(output).steers = is_region && (!is_float(output.dtype()) || info(output).follows_from_shapes);
    }
    for (auto next = nodes_.rbegin(); next != nodes_.rend(); ++next) {
      const Node& node = **next;
      NodeInfo& self = info_[&node];
      if (self.place == Place::device && self.steers && self.follows_from_small && is_small(node.types.front()))
        self.place = Place::host;
      for (size_t i = 0; i < node.inputs.size(); ++i) {
        const bool is_view = self.place == Place::interpreter && node.op.is<Reshape>();
        const bool reads = self.place == Place::interpreter ? reads_on_host(node, i) : self.place == Place::host;
        if (is_view ? self.steers : reads) info(node.inputs[i]).steers = true;
      }
    }
  }

  void schedule_early() {
    std::map<std::string, int64_t> known_from;
    for (const Node* node : nodes_) {
      NodeInfo& self = info_[node];
      for (const Value& input : node->inputs) self.level = std::max(self.level, info(input).level);
      for (const std::string& symbol : data_symbols_of(*node)) {
        if (const auto found = known_from.find(symbol); found != known_from.end())
          self.level = std::max(self.level, found->second);
      }
      while (static_cast<Place>(self.level % place_count) != self.place) ++self.level;
      self.follows_heavy = is_heavy(*node) || std::ranges::any_of(node->inputs, [&](Value x) {
                             return info(x).follows_heavy && info(x).level == self.level;
                           });
      for (const Dim& symbol : node->op.defines()) known_from[symbol.text()] = self.level;
      levels_of_[self.place].insert(self.level);
    }
  }

  /// Kernels move to the last level that exists before their users, where they can fuse with them. A network
  /// stays whole, since what crosses between segments is neither fused nor narrowed.
  void schedule_late() {
    for (auto next = nodes_.rbegin(); next != nodes_.rend(); ++next) {
      NodeInfo& self = info_[*next];
      if (self.place != Place::interpreter && !self.follows_heavy)
        self.level = *std::prev(levels_of_[self.place].upper_bound(self.latest));
      for (const Value& input : (*next)->inputs) info(input).latest = std::min(info(input).latest, self.level);
    }
  }

  /// A segment is planned again for each new combination of its sizes, so independent sizes get their own segments,
  /// and heavy ops that have none stay out of them all.
  std::vector<Stage> split_by_symbols(const std::vector<const Node*>& nodes, int64_t level) {
    std::vector<Stage> groups = {{Place::device}};
    std::vector<Symbols> symbols(1);
    for (const Node* node : nodes) {
      size_t group = 0;
      for (const Value& input : node->inputs) {
        if (info(input).level == level) group = std::max(group, info(input).group);
      }
      const Symbols own = data_symbols_of(*node);
      if (!std::ranges::includes(symbols[group], own) || (own.empty() && is_heavy(*node))) {
        while (group < groups.size() && symbols[group] != own) ++group;
      }
      if (group == groups.size()) {
        groups.push_back({Place::device});
        symbols.push_back(own);
      }
      groups[info_[node].group = group].nodes.push_back(node);
    }
    std::erase_if(groups, [](const Stage& stage) { return stage.nodes.empty(); });
    return groups;
  }

  const Graph& graph_;
  std::vector<const Node*> nodes_;
  std::unordered_map<const Node*, NodeInfo> info_;
  std::map<Place, std::set<int64_t>> levels_of_;
};

}  // namespace

bool is_made_anywhere(const Node& node) {
  return node.op.is<Constant>() || node.op.is<BlockWeights>() || node.op.is<Symbolic>();
}

bool needs_interpreter(const Node& node) {
  return node.op.nature() != Nature::kernel || !is_numeric(node.types.front().dtype);
}

std::vector<Stage> arrange_in_stages(const Graph& graph, bool has_gpu, bool is_region) {
  return Arranger(graph, has_gpu, is_region).stages();
}

}  // namespace ingot::flow
