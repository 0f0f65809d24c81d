// Losses, and the steps of optimizers.
#include "import/onnx/table.hpp"
#include "ops/elementwise.hpp"
#include "ops/expr.hpp"
#include "ops/ordering.hpp"

namespace ingot::onnx {
namespace {

enum class Total : std::uint8_t { none, sum, mean };

/// `log_chances` has its classes second. Inputs 1 and 2 are the true classes and a weight for each class.
Value likelihood_loss(Builder& b, OnnxNode& n, Value log_chances) {
  const Expr target = Expr(b, n.input(1)).to(DType::i64);
  const Value rows = b.move_axis(b.cast(log_chances, arithmetic_dtype(log_chances.dtype())), 1, -1);
  require(rows.rank() == target.shape().size() + 1, "the classes {} do not fit {}", n.input(1).type(),
          log_chances.type());
  const std::optional<int64_t> ignored = n.optional_attr<int64_t>("ignore_index");
  const Expr counts = ignored ? target != size_expr(b, *ignored, DType::i64) : target == target;
  const Expr classes = where(counts, target, 0);
  const Value class_weights = n.optional_input(2) ? b.cast(n.input(2), rows.dtype())
                                                  : b.broadcast_to(b.scalar(1, rows.dtype()), {rows.shape().back()});
  // Looking up the weight also reports a class that is out of range.
  const Expr weight = where(counts, Expr(b, class_weights).at(classes, 0), 0);
  const Expr picked(b, b.squeeze(take_along_last_axis(b, rows, b.unsqueeze(classes, {-1})), {-1}));
  Expr loss = where(counts, -picked * weight, 0);
  const auto total = n.choice<Total>("reduction", {{"mean", Total::mean}, {"sum", Total::sum}, {"none", Total::none}});
  const auto sum = [&](const Expr& x) {
    return Expr(b, b.reduce(Fn::add, x, first_integers(x.shape().size()), false));
  };
  if (total != Total::none) loss = total == Total::sum ? sum(loss) : sum(loss) / sum(weight);
  return loss.to(log_chances.dtype());
}

Values cross_entropy(Builder& b, OnnxNode& n) {
  const Value log_chances = b.log_softmax(n.input(0), 1);
  return {likelihood_loss(b, n, log_chances), log_chances};
}

/// What an optimizer knows about one tensor.
struct Trained {
  Expr rate;
  Expr step;
  Expr value;
  Expr gradient;  ///< With the regularization term.
  std::vector<Expr> history;
};

/// After the rate and the step come all the tensors, all their gradients, and each kind of history for all of them.
/// `update` gives the new value and the new history.
template <size_t history_count, std::array<Expr, history_count + 1> (*update)(OnnxNode&, const Trained&)>
Values optimizer(Builder& b, OnnxNode& n) {
  const Values inputs = n.inputs();
  const size_t kinds = history_count + 2;
  require(inputs.size() > 2 && (inputs.size() - 2) % kinds == 0,
          "it needs a rate, a step and {} inputs for each tensor", kinds);
  const size_t count = (inputs.size() - 2) / kinds;
  Values results((history_count + 1) * count);
  for (size_t i = 0; i < count; ++i) {
    const auto of_kind = [&](size_t kind) { return Expr(b, inputs[2 + kind * count + i]); };
    const DType dtype = of_kind(0).dtype();
    Trained tensor{.rate = Expr(b, inputs[0]).to(dtype),
                   .step = Expr(b, inputs[1]).to(dtype),
                   .value = of_kind(0),
                   .gradient = of_kind(0) * n.number("norm_coefficient", 0) + of_kind(1),
                   .history = {}};
    for (size_t kind = 2; kind < kinds; ++kind) tensor.history.push_back(of_kind(kind));
    const auto updated = update(n, tensor);
    for (size_t kind = 0; kind < updated.size(); ++kind) results[kind * count + i] = updated[kind];
  }
  return results;
}

std::array<Expr, 2> adagrad(OnnxNode& n, const Trained& x) {
  const Expr rate = x.rate / (1 + x.step * n.number("decay_factor", 0));
  const Expr squares = x.history[0] + x.gradient * x.gradient;
  return {x.value - rate * x.gradient / (sqrt(squares) + n.number("epsilon", 1e-6F)), squares};
}

std::array<Expr, 2> momentum(OnnxNode& n, const Trained& x) {
  const double alpha = n.attr<float>("alpha");
  const Expr velocity = alpha * x.history[0] + where(x.step > 0, x.gradient * n.attr<float>("beta"), x.gradient);
  const bool looks_ahead = n.choice<bool>("mode", {{"standard", false}, {"nesterov", true}});
  return {x.value - x.rate * (looks_ahead ? x.gradient + alpha * velocity : velocity), velocity};
}

std::array<Expr, 3> adam(OnnxNode& n, const Trained& x) {
  const double alpha = n.number("alpha", 0.9F);
  const double beta = n.number("beta", 0.999F);
  const Expr mean = alpha * x.history[0] + (1 - alpha) * x.gradient;
  const Expr squares = beta * x.history[1] + (1 - beta) * x.gradient * x.gradient;
  const Expr rate = where(x.step > 0, x.rate * sqrt(1 - pow(beta, x.step)) / (1 - pow(alpha, x.step)), x.rate);
  const Expr moved = x.value - rate * mean / (sqrt(squares) + n.number("epsilon", 1e-6F));
  return {moved * (1 - n.number("norm_coefficient_post", 0)), mean, squares};
}

constexpr auto rows = std::to_array<OnnxOp>({
    {"NegativeLogLikelihoodLoss",
     [](Builder& b, OnnxNode& n) -> Values { return {likelihood_loss(b, n, n.input(0))}; }},
    {"SoftmaxCrossEntropyLoss", cross_entropy},
    {"ai.onnx.preview.training.Adagrad", optimizer<1, adagrad>},
    {"ai.onnx.preview.training.Adam", optimizer<2, adam>},
    {"ai.onnx.preview.training.Momentum", optimizer<1, momentum>},
});

}  // namespace

OnnxOps training_ops() { return rows; }

}  // namespace ingot::onnx
