#include "import/onnx/rows/ml/forest.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <set>

#include "ops/host/support.hpp"

namespace ingot::onnx {
namespace {

constexpr int64_t max_depth = 2048;
constexpr int64_t max_trees = int64_t{1} << 22;
constexpr int64_t max_table_elements = int64_t{1} << 30;
constexpr double infinity = std::numeric_limits<double>::infinity();
constexpr double never = std::numeric_limits<double>::quiet_NaN();

/// Every test becomes `column <= threshold`, which is false for NaN. The columns are the features, their negatives for
/// the tests that NaN must pass, and one for each set that a feature is looked for in.
class Columns {
 public:
  Columns(int64_t features, DType dtype) : features_(features), dtype_(dtype) {}

  struct Comparison {
    int64_t column = 0;
    double threshold = never;
    bool is_inverted = false;  ///< It holds when the node's test does not.
  };

  Comparison comparison_for(const TreeNode& node) {
    if (node.test >= Test::equal) {
      const bool is_inverted = node.test == Test::not_equal;
      const Set set{node.feature, node.missing_is_true && !is_inverted, node.operands};
      return {2 * features_ + sets_.emplace(set, sets_.size()).first->second, 0, is_inverted};
    }
    const bool is_upward = node.test == Test::greater_equal || node.test == Test::greater;
    const bool is_strict = node.test == Test::less || node.test == Test::greater;
    // The opposite test is made where NaN must pass.
    const bool negates = is_upward != node.missing_is_true;
    has_negatives_ = has_negatives_ || negates;
    const double bound = negates ? -node.operands.front() : node.operands.front();
    return {node.feature + (negates ? features_ : 0), greatest_passing(bound, is_strict != node.missing_is_true),
            node.missing_is_true};
  }

  Expr of(const Expr& given) const {
    Builder& b = given.builder();
    b.checks.non_negative(given.shape()[1] - features_, "it is given {} features, and its trees read {}",
                          {given.shape()[1], features_});
    if (!has_negatives_ && sets_.empty()) return given;
    const Expr x(b, b.narrow(given, 1, 0, features_));
    return {b, b.concat(sets_.empty() ? Values{x, -x} : Values{x, -x, outside_sets(x)}, 1)};
  }

 private:
  using Set = std::tuple<int64_t, bool, std::vector<double>>;  ///< The feature, whether NaN is in it, and the members.

  double greatest_passing(double bound, bool is_strict) const {
    if (!is_strict) return bound;
    if (bound == -infinity) return never;
    if (dtype_ == DType::f64) return std::nextafter(bound, -infinity);
    return std::nextafter(static_cast<float>(bound), -std::numeric_limits<float>::infinity());
  }

  Expr outside_sets(const Expr& x) const {
    Builder& b = x.builder();
    const int64_t count = std::ssize(sets_);
    int64_t width = 1;
    for (const auto& [set, place] : sets_) width = std::max(width, std::ssize(std::get<2>(set)));
    Ints features(count);
    std::vector<bool> holds_missing(count);
    std::vector<double> members(count * width, never);
    for (const auto& [set, place] : sets_) {
      features[place] = std::get<0>(set);
      holds_missing[place] = std::get<1>(set);
      std::ranges::copy(std::get<2>(set), members.begin() + place * width);
    }
    const Expr values = x.at(b.constant(vector_of(features)), 1);
    const Expr table = Expr(b, b.constant(Tensor::of({count, width}, members))).to(x.dtype());
    const Expr is_member(b, b.reduce(Fn::max, Expr(b, b.unsqueeze(values, {2})) == table, {2}, false));
    return (!(is_member || (values != values && Expr(b, b.constant(vector_of(holds_missing)))))).to(x.dtype());
  }

  int64_t features_;
  DType dtype_;
  bool has_negatives_ = false;
  std::map<Set, int64_t> sets_;
};

struct Tree {
  int64_t root = 0;
  int64_t depth = 0;
  std::set<int64_t> targets = {};
};

Tree survey(const Forest& forest, int64_t root) {
  Tree tree{root, -1};
  for (std::set<int64_t> level = {root}; !level.empty(); ++tree.depth) {
    require(tree.depth < max_depth, "a tree has a cycle, or more than {} levels", max_depth);
    std::set<int64_t> next;
    for (const int64_t place : level) {
      require(place >= 0 && place < std::ssize(forest.nodes), "a tree refers to a node that does not exist");
      const TreeNode& node = forest.nodes[place];
      if (node.test != Test::leaf) next.insert({node.if_true, node.if_false});
      for (const auto& [target, weight] : node.weights) {
        require(target >= 0 && target < forest.targets, "a leaf scores target {} of {}", target, forest.targets);
        tree.targets.insert(target);
      }
    }
    level = std::move(next);
  }
  return tree;
}

/// The nodes in slots, with the two children of each side by side: the next slot is `beyond - (column <= threshold)`.
/// A leaf leads to itself. Slot 0 is one with no weights.
struct Slots {
  Ints nodes = {-1};
  Ints columns;
  std::vector<double> thresholds;
  Ints beyond;

  /// Gives the root's slot.
  int64_t add_tree(const Forest& forest, int64_t root, Columns& available) {
    const int64_t root_slot = std::ssize(nodes);
    nodes.push_back(root);
    std::map<int64_t, int64_t> second_children;
    for (size_t slot = beyond.size(); slot < nodes.size(); ++slot) {
      Columns::Comparison comparison;
      beyond.push_back(static_cast<int64_t>(slot));
      if (nodes[slot] >= 0 && forest.nodes[nodes[slot]].test != Test::leaf) {
        const TreeNode& node = forest.nodes[nodes[slot]];
        comparison = available.comparison_for(node);
        const auto [second, is_new] = second_children.emplace(nodes[slot], nodes.size() + 1);
        if (is_new) nodes.insert(nodes.end(), {node.if_true, node.if_false});
        if (is_new && comparison.is_inverted) std::swap(nodes[second->second - 1], nodes[second->second]);
        beyond.back() = second->second;
      }
      columns.push_back(comparison.column);
      thresholds.push_back(comparison.threshold);
    }
    return root_slot;
  }
};

struct Start {
  int64_t slot = 0;
  int64_t depth = 0;
};

/// Gives the slot of each row's leaf in each tree.
Expr descend(const Expr& columns, const Slots& slots, const std::vector<Start>& trees) {
  Builder& b = columns.builder();
  const auto table = [&](const auto& values, DType dtype) {
    return Expr(b, b.constant(vector_of(values).cast(dtype)));
  };
  const Expr column_of = table(slots.columns, DType::i32);
  const Expr threshold_of = table(slots.thresholds, columns.dtype());
  const Expr beyond = table(slots.beyond, DType::i32);
  const Dim rows = columns.shape()[0];
  const Dim width = columns.shape()[1];
  b.checks.non_negative(max_extent - rows * width, "{} rows of {} features are too many for one call", {rows, width});
  const Expr flat = columns.reshaped({rows * width});
  const Expr row_start = counting(b, DType::i32, rows, 1) * size_expr(b, width, DType::i32);
  // The deepest trees come first, so that those which are done drop off the end.
  Ints order = first_integers(trees.size());
  std::ranges::stable_sort(order, std::greater(), [&](int64_t tree) { return trees[tree].depth; });
  Ints roots;
  for (const int64_t tree : order) roots.push_back(trees[tree].slot);
  Expr slot = table(roots, DType::i32).reshaped({1, std::ssize(roots)});
  Values leaves;
  for (int64_t level = 0, active = std::ssize(roots);; ++level) {
    const int64_t before = active;
    while (active > 0 && trees[order[active - 1]].depth == level) --active;
    if (active < before) {
      leaves.insert(leaves.begin(),
                    b.broadcast_to(b.narrow(slot, 1, active, before - active), {rows, before - active}));
    }
    if (active == 0) break;
    slot = {b, b.narrow(slot, 1, 0, active)};
    const Expr value = flat.at(row_start + column_of.at(slot, 0), 0);
    slot = beyond.at(slot, 0) - (value <= threshold_of.at(slot, 0)).to(DType::i32);
  }
  const Expr in_order(b, b.concat(leaves, 1));
  return std::ranges::is_sorted(order) ? in_order : in_order.at(table(inverse_permutation(order), DType::i32), 1);
}

int64_t features_read(const Forest& forest) {
  int64_t count = 0;
  for (const TreeNode& node : forest.nodes) {
    if (node.test == Test::leaf) continue;
    require(node.feature >= 0 && node.feature < max_extent / 4, "a tree reads the feature {}", node.feature);
    count = std::max(count, node.feature + 1);
  }
  return count;
}

/// [slots, width]. With a width of 1, each leaf's weights are for one target.
Tensor leaf_table(const Forest& forest, const Slots& slots, int64_t width, Fn fn, double nothing) {
  require(std::ssize(slots.nodes) <= max_table_elements / width, "its leaves have more than {} scores",
          max_table_elements);
  std::vector<double> table(slots.nodes.size() * width, nothing);
  for (size_t slot = 1; slot < slots.nodes.size(); ++slot) {
    for (const auto& [target, weight] : forest.nodes[slots.nodes[slot]].weights) {
      double& cell = table[slot * width + target % width];
      cell = fn == Fn::add ? cell + weight : fn == Fn::min ? std::min(cell, weight) : std::max(cell, weight);
    }
  }
  return Tensor::of({std::ssize(slots.nodes), width}, table);
}

}  // namespace

Expr forest_scores(const Expr& x, const Forest& forest, Aggregate aggregate) {
  Builder& b = x.builder();
  require(!forest.roots.empty(), "it has no trees");
  require(forest.targets > 0 && forest.targets <= max_trees, "it cannot have {} targets", forest.targets);
  std::vector<Tree> trees;
  for (const int64_t root : forest.roots) trees.push_back(survey(forest, root));

  // Boosting gives each target trees of its own, whose leaves then need one weight and not a row of them.
  const bool is_grouped = std::ranges::all_of(trees, [](const Tree& tree) { return tree.targets.size() <= 1; });
  std::vector<std::vector<Start>> groups(is_grouped ? forest.targets : 1);
  Columns columns(features_read(forest), x.dtype());
  Slots slots;
  for (const Tree& tree : trees) {
    groups[is_grouped && !tree.targets.empty() ? *tree.targets.begin() : 0].push_back(
        {slots.add_tree(forest, tree.root, columns), tree.depth});
  }
  const int64_t group_size = std::ssize(std::ranges::max(groups, {}, &std::vector<Start>::size));
  require(std::ssize(groups) * group_size <= max_trees, "it has more than {} trees, if each target has as many",
          max_trees);
  std::vector<Start> starts;
  for (std::vector<Start>& group : groups) {
    group.resize(group_size);
    starts.insert(starts.end(), group.begin(), group.end());
  }
  const Expr leaves = descend(columns.of(x), slots, starts);

  const Fn fn = aggregate == Aggregate::min ? Fn::min : aggregate == Aggregate::max ? Fn::max : Fn::add;
  const double nothing = fn == Fn::add ? 0 : fn == Fn::min ? infinity : -infinity;
  const Value table =
      b.constant(leaf_table(forest, slots, is_grouped ? 1 : forest.targets, fn, nothing).cast(x.dtype()));
  const Expr weights(b, b.gather(table, leaves.reshaped({x.shape()[0], std::ssize(groups), group_size}), 0));
  const Expr scores = weights.reduced(fn, {2}).reshaped({x.shape()[0], forest.targets});
  if (aggregate == Aggregate::average) return scores / static_cast<double>(trees.size());
  return fn == Fn::add ? scores : where(scores == nothing, 0, scores);
}

}  // namespace ingot::onnx
