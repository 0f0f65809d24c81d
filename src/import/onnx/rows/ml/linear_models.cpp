// Linear models and support vector machines.
#include <algorithm>
#include <numeric>

#include "import/onnx/rows/ml/scores.hpp"
#include "import/onnx/table.hpp"
#include "ops/control_flow.hpp"

namespace ingot::onnx {
namespace {

Expr numbers(const Expr& like, Value vector) { return Expr(like.builder(), vector).to(like.dtype()); }

/// `flat` as one row for each of `count` things, transposed.
Expr as_columns(const Expr& x, Value flat, const Dim& count) {
  Builder& b = x.builder();
  require(count.value() > 0 && flat.shape()[0] % count == 0, "{} coefficients do not make {} rows", flat.shape()[0],
          count);
  const Dim features = flat.shape()[0] / count;
  b.checks.equal(x.shape()[1], features, "it is given {} features, and takes {}");
  return {b, b.transpose(numbers(x, flat).reshaped({count, features}), {1, 0})};
}

Expr linear_scores(const Expr& x, OnnxNode& n, const Dim& count, Value offsets) {
  const Expr product = matmul(x, as_columns(x, required_vector(n, {"coefficients"}), count));
  return offsets ? product + numbers(x, offsets) : product;
}

Values linear_regressor(Builder& b, OnnxNode& n) {
  const Expr scores = linear_scores(feature_rows(b, n), n, n.integer("targets", 1), first_given(n, {"intercepts"}));
  return {transformed(scores, post_transform_of(n)).to(DType::f32)};
}

Values linear_classifier(Builder& b, OnnxNode& n) {
  n.waive("multi_class");  // It says how the model was trained.
  const Value labels = class_labels(n);
  const Value intercepts = first_given(n, {"intercepts"});
  const Dim count = (intercepts ? intercepts : labels).shape()[0];
  const Expr scores = linear_scores(feature_rows(b, n), n, count, intercepts);
  const PostTransform transform = post_transform_of(n);
  if (count == labels.shape()[0]) return {best_labels(labels, scores), transformed(scores, transform).to(DType::f32)};
  return {either_label(labels, scores > 0),
          for_two_classes(scores, transform == PostTransform::none, transform).to(DType::f32)};
}

enum class Kernel : std::uint8_t { linear, polynomial, radial, sigmoid };

/// [rows, count]: how alike each row is to each support vector.
Expr kernel_values(const Expr& x, OnnxNode& n, int64_t count) {
  using enum Kernel;
  Builder& b = x.builder();
  const auto kernel = n.choice<Kernel>(
      "kernel_type", {{"LINEAR", linear}, {"POLY", polynomial}, {"RBF", radial}, {"SIGMOID", sigmoid}});
  Floats parameters = n.optional_attr<Floats>("kernel_params").value_or(Floats());
  parameters.resize(3);
  const double gamma = parameters[0];
  const Expr vectors = as_columns(x, required_vector(n, {"support_vectors"}), count);
  if (kernel == radial) {
    // Expanding the square into a product would lose the distance between large and close features.
    const Expr gaps = Expr(b, b.unsqueeze(x, {1})) - Expr(b, b.transpose(vectors, {1, 0}));
    return exp(-gamma * Expr(b, b.reduce(Fn::add, gaps * gaps, {2}, false)));
  }
  const Expr product = matmul(x, vectors);
  if (kernel == linear) return product;
  const Expr shifted = product * gamma + parameters[1];
  return kernel == polynomial ? pow(shifted, parameters[2]) : Expr(b, b.apply(Fn::tanh, {shifted}));
}

/// A machine with no support vectors is a linear model, whatever kernel it names.
void waive_kernel(OnnxNode& n) {
  for (const Name name : {"kernel_type", "kernel_params", "support_vectors", "prob_a", "prob_b"}) n.waive(name);
}

Values svm_regressor(Builder& b, OnnxNode& n) {
  const Expr x = feature_rows(b, n);
  const int64_t count = n.integer("n_supports", 0);
  waive_kernel(n);
  Expr scores = linear_scores(count > 0 ? kernel_values(x, n, count) : x, n, 1, required_vector(n, {"rho"}));
  if (n.flag("one_class")) scores = (scores > 0).to(x.dtype()) * 2 - 1;
  return {transformed(scores, post_transform_of(n)).to(DType::f32)};
}

/// The contests of one class against another, in the order of the node's scores.
struct Contests {
  Ints first;
  Ints second;

  explicit Contests(int64_t classes) {
    for (int64_t i = 0; i < classes; ++i) {
      for (int64_t j = i + 1; j < classes; ++j) {
        first.push_back(i);
        second.push_back(j);
      }
    }
  }
  int64_t count() const { return std::ssize(first); }
};

/// [vectors, contests]. A vector has a coefficient for each class but its own.
Tensor contest_weights(const Floats& coefficients, const Ints& vectors_per_class, const Contests& contests) {
  Ints starts(vectors_per_class.size() + 1, 0);
  std::partial_sum(vectors_per_class.begin(), vectors_per_class.end(), starts.begin() + 1);
  const int64_t vectors = starts.back();
  require(std::ranges::min(vectors_per_class) >= 0 && std::ranges::max(vectors_per_class) <= std::ssize(coefficients) &&
              std::ssize(coefficients) == vectors * (std::ssize(vectors_per_class) - 1),
          "{} coefficients do not suit {} support vectors", coefficients.size(), vectors);
  Tensor weights(DType::f32, {vectors, contests.count()});
  for (int64_t contest = 0; contest < contests.count(); ++contest) {
    const auto add_class = [&](int64_t own, int64_t row) {
      for (int64_t vector = starts[own]; vector < starts[own + 1]; ++vector) {
        weights.data<float>()[vector * contests.count() + contest] = coefficients[row * vectors + vector];
      }
    };
    add_class(contests.first[contest], contests.second[contest] - 1);
    add_class(contests.second[contest], contests.first[contest]);
  }
  return weights;
}

/// [rows, classes, classes]: each class's result against each other, from those of the first classes. 0 against itself.
Expr against_each_other(const Expr& results, const Contests& contests, int64_t classes) {
  Builder& b = results.builder();
  Ints places(classes * classes, 2 * contests.count());
  for (int64_t contest = 0; contest < contests.count(); ++contest) {
    places[contests.first[contest] * classes + contests.second[contest]] = contest;
    places[contests.second[contest] * classes + contests.first[contest]] = contests.count() + contest;
  }
  const Value both = b.pad(b.concat({results, 1 - results}, 1), {0, 0}, {0, 1}, 0);
  return {b, b.gather(both, b.constant(Tensor::of({classes, classes}, places)), 1)};
}

/// The second method of Wu, Lin and Weng. It stops as early as libsvm does, which shows in the third digit.
Expr coupled_probabilities(const Expr& wins, int64_t classes) {
  Builder& b = wins.builder();
  const Expr losses(b, b.transpose(wins, {0, 2, 1}));
  const Expr each = counting(b, DType::i64, classes);
  const Expr q =
      where(each == counting(b, DType::i64, classes, 1), (losses * losses).reduced(Fn::add, {2}), -losses * wins);
  // The probabilities are [rows, 1, classes], and so is this.
  const auto times_q = [&](const Expr& p) { return (q * p).reduced(Fn::add, {2}).reshaped(p.shape()); };
  const auto gaps = [&](const Expr& p) { return (p * times_q(p)).reduced(Fn::add, {2}) - times_q(p); };
  const auto is_unsettled = [&](const Expr& p) {
    return abs(gaps(p)).reduced(Fn::max, {2}) >= 0.005 / static_cast<double>(classes);
  };
  const auto sweep = [&](const Values& start) {
    const auto has_more = [&](const Values& state) { return b.less(state[1], static_cast<double>(classes)); };
    return while_loop(b, {start[0], b.scalar(0, DType::i64)}, has_more,
                      [&](const Values& state) -> Values {
                        const Expr p(b, state[0]);
                        const Expr t(b, state[1]);
                        const Expr step =
                            gaps(p).at(t.reshaped({1}), 2) / q.at(t.reshaped({1}), 1).at(t.reshaped({1}), 2);
                        return {where(each == t, p + step, p) / (1 + step), t + 1};
                      })
        .front();
  };
  const Value uniform =
      b.broadcast_to(b.scalar(1.0 / static_cast<double>(classes), wins.dtype()), {wins.shape()[0], 1, classes});
  const auto goes_on = [&](const Values& state) -> Value {
    return any_of(is_unsettled({b, state[0]})) &&
           Expr(b, state[1]) < static_cast<double>(std::max<int64_t>(100, classes));
  };
  const Values end = rolled_loop(b, {uniform, b.scalar(0, DType::i64)}, goes_on, [&](const Values& state) -> Values {
    return {b.select(is_unsettled({b, state[0]}), sweep(state), state[0]), b.add(state[1], 1)};
  });
  return {b, b.squeeze(end[0], {1})};
}

Values svm_classifier(Builder& b, OnnxNode& n) {
  const Expr x = feature_rows(b, n);
  const Value labels = class_labels(n);
  const int64_t classes = labels.shape()[0].value();
  const Value rho = required_vector(n, {"rho"});
  const Ints vectors_per_class = n.ints("vectors_per_class");
  const PostTransform transform = post_transform_of(n);
  waive_kernel(n);
  if (vectors_per_class.empty()) {
    const Expr scores = linear_scores(x, n, classes, b.narrow(rho, 0, 0, 1));
    return {best_labels(labels, scores), transformed(scores, transform).to(DType::f32)};
  }
  require(std::ssize(vectors_per_class) == classes && rho.shape()[0] == classes * (classes - 1) / 2,
          "vectors_per_class and rho do not suit {} classes", classes);
  const Contests contests(classes);
  const Tensor weights = contest_weights(n.attr<Floats>("coefficients"), vectors_per_class, contests);
  const Expr margins =
      matmul(kernel_values(x, n, weights.shape()[0]), numbers(x, b.constant(weights))) + numbers(x, rho);
  const Expr votes = against_each_other((margins > 0).to(DType::i32), contests, classes);
  const Value winners = best_labels(labels, {b, b.reduce(Fn::add, votes, {2}, false)});
  const Value slopes = first_given(n, {"prob_a"});
  if (!slopes)
    return {
        winners,
        (classes == 2 ? for_two_classes(margins, false, transform) : transformed(margins, transform)).to(DType::f32)};
  const Expr logits = margins * numbers(x, slopes) + numbers(x, required_vector(n, {"prob_b"}));
  const Expr wins = clamp(transformed(-logits, PostTransform::logistic), 1e-7, 1 - 1e-7);
  return {winners, transformed(coupled_probabilities(against_each_other(wins, contests, classes), classes), transform)
                       .to(DType::f32)};
}

constexpr auto rows = std::to_array<OnnxOp>({
    {"ai.onnx.ml.LinearClassifier", linear_classifier},
    {"ai.onnx.ml.LinearRegressor", linear_regressor},
    {"ai.onnx.ml.SVMClassifier", svm_classifier},
    {"ai.onnx.ml.SVMRegressor", svm_regressor},
});

}  // namespace

OnnxOps linear_model_ops() { return rows; }

}  // namespace ingot::onnx
