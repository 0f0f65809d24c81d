// What the models of ai.onnx.ml share: a matrix of features goes in, and scores and labels come out.
#pragma once

#include "import/onnx/node.hpp"
#include "ops/expr.hpp"

namespace ingot::onnx {

using Floats = std::vector<float>;

/// Input 0 as [rows, features], in float64 if it has that type and else in float32.
Expr feature_rows(Builder& b, OnnxNode& n);
/// The first of these attributes that holds anything, as a constant vector. Null if none does.
Value first_given(OnnxNode& n, std::initializer_list<Name> names);
/// The same for one that must be there.
Value required_vector(OnnxNode& n, std::initializer_list<Name> names);

/// In the order of TreeEnsemble's numbers for them.
enum class PostTransform : std::uint8_t { none, softmax, logistic, softmax_zero, probit };
PostTransform post_transform_of(OnnxNode& n);
/// Of [rows, classes].
Expr transformed(const Expr& scores, PostTransform transform);
/// The transformed scores of both classes, from one for the second: a probability, or else a margin.
Expr for_two_classes(const Expr& score, bool is_probability, PostTransform transform);

/// A vector of integers or strings.
Value class_labels(OnnxNode& n);
/// For each row, the label of its first greatest score.
Value best_labels(Value labels, const Expr& scores);
/// For each row of a column of booleans, the second label or else the first.
Value either_label(Value labels, const Expr& is_second);

}  // namespace ingot::onnx
