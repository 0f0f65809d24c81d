// Decision trees, spelled in kernel ops: every row descends every tree, one level at a time.
#pragma once

#include "ops/expr.hpp"

namespace ingot::onnx {

/// In the order of TreeEnsemble's numbers for them.
enum class Test : std::uint8_t { less_equal, less, greater_equal, greater, equal, not_equal, member, leaf };
enum class Aggregate : std::uint8_t { average, sum, min, max };

struct TreeNode {
  Test test = Test::leaf;
  int64_t feature = 0;
  std::vector<double> operands = {};  ///< The threshold, or the members.
  bool missing_is_true = false;
  int64_t if_true = 0;  ///< Places among the forest's nodes.
  int64_t if_false = 0;
  std::vector<std::pair<int64_t, double>> weights = {};  ///< A leaf's, each with its target.
};

struct Forest {
  std::vector<TreeNode> nodes;
  Ints roots;
  int64_t targets = 1;
};

/// [rows, targets] from [rows, features], in the same type. A target that no leaf scores is 0.
Expr forest_scores(const Expr& x, const Forest& forest, Aggregate aggregate);

}  // namespace ingot::onnx
