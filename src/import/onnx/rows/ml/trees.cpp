// The three spellings of an ensemble of trees.
#include <algorithm>
#include <cmath>

#include "import/onnx/rows/ml/forest.hpp"
#include "import/onnx/rows/ml/scores.hpp"
#include "import/onnx/table.hpp"

namespace ingot::onnx {
namespace {

template <class T>
std::vector<T> elements_of(OnnxNode& n, std::initializer_list<Name> names) {
  const Value given = first_given(n, names);
  return given ? required_constant(given, *names.begin()).to_vector<T>() : std::vector<T>();
}

/// An attribute with one value for each of `count` nodes or leaves.
template <class T>
std::vector<T> column(OnnxNode& n, std::initializer_list<Name> names, size_t count) {
  std::vector<T> values = elements_of<T>(n, names);
  require(values.size() == count, "'{}' has {} values, where {} are needed", *names.begin(), values.size(), count);
  return values;
}

/// What both forms say of each node in the same way.
std::vector<TreeNode> nodes_of(OnnxNode& n, const std::vector<Test>& tests, std::initializer_list<Name> thresholds) {
  for (const Name name : {"nodes_hitrates", "nodes_hitrates_as_tensor"}) n.waive(name);  // Hints for speed.
  const Ints features = column<int64_t>(n, {"nodes_featureids"}, tests.size());
  const std::vector<double> values = column<double>(n, thresholds, tests.size());
  const Ints if_true = column<int64_t>(n, {"nodes_truenodeids"}, tests.size());
  const Ints if_false = column<int64_t>(n, {"nodes_falsenodeids"}, tests.size());
  Ints missing_is_true = n.ints("nodes_missing_value_tracks_true");
  missing_is_true.resize(tests.size());
  std::vector<TreeNode> nodes;
  for (size_t i = 0; i < tests.size(); ++i) {
    nodes.push_back({tests[i], features[i], {values[i]}, missing_is_true[i] != 0, if_true[i], if_false[i]});
  }
  return nodes;
}

std::vector<Test> named_tests(OnnxNode& n) {
  constexpr auto names =
      std::to_array<Name>({"BRANCH_LEQ", "BRANCH_LT", "BRANCH_GTE", "BRANCH_GT", "BRANCH_EQ", "BRANCH_NEQ"});
  std::vector<Test> tests;
  for (const Name name : n.attr<Names>("nodes_modes")) {
    const auto* found = std::ranges::find(names, name);
    if (found == names.end() && name != "LEAF") OnnxNode::refuse(format("the node mode '{}'", printable(name)));
    tests.push_back(found == names.end() ? Test::leaf : static_cast<Test>(found - names.begin()));
  }
  return tests;
}

/// The attributes that hold the leaves' weights.
struct LeafNames {
  Name targets;
  Name trees;
  Name nodes;
  Name weights;
  Name weight_tensor;
};
constexpr LeafNames regressor_leaves = {"target_ids", "target_treeids", "target_nodeids", "target_weights",
                                        "target_weights_as_tensor"};
constexpr LeafNames classifier_leaves = {"class_ids", "class_treeids", "class_nodeids", "class_weights",
                                         "class_weights_as_tensor"};

/// Nodes are known by their tree and their number in it.
Forest numbered_forest(OnnxNode& n, const LeafNames& names, int64_t targets) {
  Forest forest{nodes_of(n, named_tests(n), {"nodes_values", "nodes_values_as_tensor"}), {}, targets};
  const Ints trees = column<int64_t>(n, {"nodes_treeids"}, forest.nodes.size());
  const Ints numbers = column<int64_t>(n, {"nodes_nodeids"}, forest.nodes.size());
  std::map<int64_t, std::map<int64_t, int64_t>> places;
  for (size_t i = 0; i < trees.size(); ++i) {
    if (!places.contains(trees[i])) forest.roots.push_back(static_cast<int64_t>(i));
    require(places[trees[i]].emplace(numbers[i], i).second, "tree {} has two nodes numbered {}", trees[i], numbers[i]);
  }
  const auto place_of = [&](int64_t tree, int64_t number) {
    const auto found = places[tree].find(number);
    require(found != places[tree].end(), "tree {} has no node {}", tree, number);
    return found->second;
  };
  for (size_t i = 0; i < trees.size(); ++i) {
    TreeNode& node = forest.nodes[i];
    if (node.test == Test::leaf) continue;
    for (int64_t* child : {&node.if_true, &node.if_false}) *child = place_of(trees[i], *child);
  }
  const Ints scored = elements_of<int64_t>(n, {names.targets});
  const Ints leaf_trees = column<int64_t>(n, {names.trees}, scored.size());
  const Ints leaves = column<int64_t>(n, {names.nodes}, scored.size());
  const std::vector<double> weights = column<double>(n, {names.weights, names.weight_tensor}, scored.size());
  for (size_t i = 0; i < scored.size(); ++i) {
    forest.nodes[place_of(leaf_trees[i], leaves[i])].weights.emplace_back(scored[i], weights[i]);
  }
  return forest;
}

Expr with_base_values(const Expr& scores, OnnxNode& n) {
  const Value base = first_given(n, {"base_values", "base_values_as_tensor"});
  return base ? scores + Expr(scores.builder(), base).to(scores.dtype()) : scores;
}

Values regressor(Builder& b, OnnxNode& n) {
  using enum Aggregate;
  const auto aggregate =
      n.choice<Aggregate>("aggregate_function", {{"SUM", sum}, {"AVERAGE", average}, {"MIN", min}, {"MAX", max}});
  const Expr scores =
      forest_scores(feature_rows(b, n), numbered_forest(n, regressor_leaves, n.integer("n_targets", 1)), aggregate);
  return {transformed(with_base_values(scores, n), post_transform_of(n)).to(DType::f32)};
}

Values classifier(Builder& b, OnnxNode& n) {
  const Value labels = class_labels(n);
  const Forest forest = numbered_forest(n, classifier_leaves, labels.shape()[0].value());
  const Expr scores = with_base_values(forest_scores(feature_rows(b, n), forest, Aggregate::sum), n);
  const PostTransform transform = post_transform_of(n);
  std::set<int64_t> scored;
  bool has_negative_weight = false;
  for (const TreeNode& node : forest.nodes) {
    for (const auto& [target, weight] : node.weights) {
      scored.insert(target);
      has_negative_weight = has_negative_weight || weight < 0;
    }
  }
  if (forest.targets != 2 || scored.size() != 1)
    return {best_labels(labels, scores), transformed(scores, transform).to(DType::f32)};
  // Exporters score only the second of two classes, whichever number they give it.
  const Expr score = scores.part(1, *scored.begin());
  const bool is_probability =
      !has_negative_weight && (transform == PostTransform::none || transform == PostTransform::probit);
  return {either_label(labels, score > (is_probability ? 0.5 : 0)),
          for_two_classes(score, is_probability, transform).to(DType::f32)};
}

template <class Enum>
Enum numbered(int64_t number, Enum last, Name name) {
  if (number < 0 || number > static_cast<int64_t>(last)) OnnxNode::refuse(format("{} = {}", name, number));
  return static_cast<Enum>(number);
}

/// The leaves are apart from the other nodes, and everything is known by its place.
Values ensemble(Builder& b, OnnxNode& n) {
  std::vector<Test> tests;
  for (const int64_t mode : elements_of<int64_t>(n, {"nodes_modes"}))
    tests.push_back(numbered(mode, Test::member, "a node mode"));
  Forest forest{nodes_of(n, tests, {"nodes_splits"}), n.attr<Ints>("tree_roots"), n.integer("n_targets", 1)};
  const Ints true_is_leaf = column<int64_t>(n, {"nodes_trueleafs"}, tests.size());
  const Ints false_is_leaf = column<int64_t>(n, {"nodes_falseleafs"}, tests.size());
  const std::vector<double> members = elements_of<double>(n, {"membership_values"});
  auto next_member = members.begin();
  for (size_t i = 0; i < tests.size(); ++i) {
    TreeNode& node = forest.nodes[i];
    if (true_is_leaf[i] != 0) node.if_true += std::ssize(tests);
    if (false_is_leaf[i] != 0) node.if_false += std::ssize(tests);
    if (node.test != Test::member) continue;
    const auto end = std::find_if(next_member, members.end(), [](double member) { return std::isnan(member); });
    node.operands.assign(next_member, end);
    next_member = end == members.end() ? end : end + 1;
  }
  const auto targets = n.attr<Ints>("leaf_targetids");
  const std::vector<double> weights = column<double>(n, {"leaf_weights"}, targets.size());
  for (size_t i = 0; i < targets.size(); ++i) forest.nodes.push_back({.weights = {{targets[i], weights[i]}}});
  const Expr scores = forest_scores(feature_rows(b, n), forest,
                                    numbered(n.integer("aggregate_function", 1), Aggregate::max, "aggregate_function"));
  return {transformed(scores, numbered(n.integer("post_transform", 0), PostTransform::probit, "post_transform"))
              .to(n.input(0).dtype())};
}

constexpr auto rows = std::to_array<OnnxOp>({
    {"ai.onnx.ml.TreeEnsemble", ensemble},
    {"ai.onnx.ml.TreeEnsembleClassifier", classifier},
    {"ai.onnx.ml.TreeEnsembleRegressor", regressor},
});

}  // namespace

OnnxOps tree_ops() { return rows; }

}  // namespace ingot::onnx
