#include "import/onnx/rows/ml/scores.hpp"

#include <numbers>

#include "import/onnx/scope.hpp"

namespace ingot::onnx {
namespace {

/// The standard's reference and ONNX Runtime both use Winitzki's approximation of the inverse error function, which is
/// off by up to 0.2%, so models are validated against that.
Expr probit(const Expr& p) {
  constexpr double a = 0.147;
  const Expr x = 2 * p - 1;
  const Expr logarithm = log((1 - x) * (1 + x));
  const Expr v = 2 / (std::numbers::pi * a) + 0.5 * logarithm;
  return std::numbers::sqrt2 * sign(x) * sqrt(sqrt(v * v - logarithm / a) - v);
}

/// A score of 0 takes no share.
Expr softmax_of_nonzero(const Expr& scores) {
  const Expr shares = where(abs(scores) > 1e-7, exp(scores - scores.reduced(Fn::max, {1})), 0);
  return shares / shares.reduced(Fn::add, {1});
}

}  // namespace

Expr feature_rows(Builder& b, OnnxNode& n) {
  const Value x = n.input(0);
  require(x.rank() <= 2, "{} is not a row of features, or a batch of them", x.type());
  return {b, b.cast(b.with_rank(x, 2), x.dtype() == DType::f64 ? DType::f64 : DType::f32)};
}

Value first_given(OnnxNode& n, std::initializer_list<Name> names) {
  Value first;
  for (const Name name : names) {
    const Value given = n.constant_attr(name);
    if (!first && given && element_count(given.shape()) != 0) first = n.scope().builder().reshape(given, {-1});
  }
  return first;
}

Value required_vector(OnnxNode& n, std::initializer_list<Name> names) {
  const Value given = first_given(n, names);
  require(static_cast<bool>(given), "it lacks the attribute '{}'", fmt::join(names, "' or '"));
  return given;
}

PostTransform post_transform_of(OnnxNode& n) {
  using enum PostTransform;
  return n.choice<PostTransform>("post_transform", {{"NONE", none},
                                                    {"SOFTMAX", softmax},
                                                    {"LOGISTIC", logistic},
                                                    {"SOFTMAX_ZERO", softmax_zero},
                                                    {"PROBIT", probit}});
}

Expr transformed(const Expr& scores, PostTransform transform) {
  Builder& b = scores.builder();
  switch (transform) {
    case PostTransform::softmax: return {b, b.softmax(scores, 1)};
    case PostTransform::logistic: return {b, b.apply(Fn::sigmoid, {scores})};
    case PostTransform::softmax_zero: return softmax_of_nonzero(scores);
    case PostTransform::probit: return probit(scores);
    default: return scores;
  }
}

Expr for_two_classes(const Expr& score, bool is_probability, PostTransform transform) {
  Builder& b = score.builder();
  return transformed({b, b.concat({is_probability ? 1 - score : -score, score}, 1)}, transform);
}

Value class_labels(OnnxNode& n) {
  return required_vector(n, {"classlabels_strings", "classlabels_int64s", "classlabels_ints"});
}

Value best_labels(Value labels, const Expr& scores) {
  Builder& b = scores.builder();
  b.checks.equal(scores.shape()[1], labels.shape()[0], "it scores {} classes, and has {} labels");
  return b.gather(labels, b.arg_reduce(Fn::max, scores, 1, /*keep_axis=*/false), 0);
}

Value either_label(Value labels, const Expr& is_second) {
  Builder& b = is_second.builder();
  require(labels.shape()[0] == 2, "it has one score, which takes 2 labels and not {}", labels.shape()[0]);
  return b.gather(labels, b.squeeze(is_second.to(DType::i32), {1}), 0);
}

}  // namespace ingot::onnx
