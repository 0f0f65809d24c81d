// RNN, GRU and LSTM.
#include "ops/recurrent.hpp"

#include <algorithm>
#include <cctype>

#include "import/onnx/rows/quantized.hpp"
#include "import/onnx/table.hpp"
#include "ops/activations.hpp"

namespace ingot::onnx {
namespace {

struct KnownActivation {
  std::string_view name;
  Value (*apply)(Builder& b, Value x, double alpha, double beta);
  std::optional<float> alpha = {};  ///< The default, if it takes one.
  std::optional<float> beta = {};
};

constexpr auto known_activations = std::to_array<KnownActivation>({
    {"relu", [](Builder& b, Value x, double, double) { return relu(b, x); }},
    {"tanh", [](Builder& b, Value x, double, double) { return b.apply(Fn::tanh, {x}); }},
    {"sigmoid", [](Builder& b, Value x, double, double) { return b.apply(Fn::sigmoid, {x}); }},
    {"affine", [](Builder& b, Value x, double alpha, double beta) { return b.add(b.mul(x, alpha), beta); }, 1, 0},
    {"leakyrelu", [](Builder& b, Value x, double alpha, double) { return leaky_relu(b, x, alpha); }, 0.01F},
    {"thresholdedrelu", [](Builder& b, Value x, double alpha, double) { return b.select(b.less(alpha, x), x, 0); }, 1},
    {"scaledtanh",
     [](Builder& b, Value x, double alpha, double beta) { return b.mul(b.apply(Fn::tanh, {b.mul(x, beta)}), alpha); },
     1, 1},
    {"hardsigmoid", hard_sigmoid, 0.2F, 0.5F},
    {"elu", [](Builder& b, Value x, double alpha, double) { return elu(b, x, alpha); }, 1},
    {"softsign", [](Builder& b, Value x, double, double) { return softsign(b, x); }},
    {"softplus", [](Builder& b, Value x, double, double) { return softplus(b, x); }},
});

/// Those of every direction in turn. Each alpha and beta goes to the next function that takes one.
std::vector<Activation> activations_of(OnnxNode& n, const Names& defaults, int64_t directions) {
  Names names = n.optional_attr<Names>("activations").value_or(Names());
  for (int64_t i = names.empty() ? directions : 0; i > 0; --i)
    names.insert(names.end(), defaults.begin(), defaults.end());
  require(names.size() >= defaults.size() * directions, "it has {} activations, where {} are needed", names.size(),
          defaults.size() * directions);
  auto alphas = n.optional_attr<std::vector<float>>("activation_alpha").value_or(std::vector<float>());
  auto betas = n.optional_attr<std::vector<float>>("activation_beta").value_or(std::vector<float>());
  const auto next = [](std::vector<float>& given, std::optional<float> fallback) {
    if (!fallback || given.empty()) return fallback.value_or(0);
    const float first = given.front();
    given.erase(given.begin());
    return first;
  };
  std::vector<Activation> activations;
  for (const Name name : names) {
    const auto* known = std::ranges::find_if(known_activations, [&](const KnownActivation& candidate) {
      return std::ranges::equal(name, candidate.name,
                                [](unsigned char given, char lower) { return std::tolower(given) == lower; });
    });
    if (known == known_activations.end()) OnnxNode::refuse(format("the activation '{}'", printable(name)));
    activations.emplace_back(
        [known, alpha = next(alphas, known->alpha), beta = next(betas, known->beta)](const Expr& x) {
          return Expr(x.builder(), known->apply(x.builder(), x, alpha, beta));
        });
  }
  return activations;
}

/// What the three ops share. Inside, time comes first, and half types are widened.
class Layer {
 public:
  Layer(Builder& b, OnnxNode& n, int64_t gates, const Names& default_activations, bool is_quantized = false)
      : b_(b),
        n_(n),
        gates_(gates),
        is_quantized_(is_quantized),
        is_batch_first_(n.flag("layout")),
        clip_(n.optional_attr<float>("clip")) {
    reversed_ = n.choice<std::vector<bool>>(
        "direction", {{"forward", {false}}, {"reverse", {true}}, {"bidirectional", {false, true}}});
    activations_ = activations_of(n, default_activations, directions());
    activations_each_ = default_activations.size();
    require(n.input(0).rank() == 3 && n.input(2).rank() == 3, "the input and the weights must have three axes");
    x_ = b.move_axis(widened(n.input(0)), is_batch_first_ ? 1 : 0, 0);
    units_ = n.input(2).shape()[is_quantized ? 1 : 2];
    if (const auto size = n.optional_attr<int64_t>("hidden_size")) {
      b.checks.equal(*size, units_, "hidden_size is {}, but the weights are for {}");
    }
    if (const Value lengths = n.optional_input(4)) lengths_ = b.reshape(lengths, {batch(), 1});
  }

  int64_t directions() const { return std::ssize(reversed_); }
  const Dim& units() const { return units_; }

  /// One direction's part of an input, which must then have this shape.
  Expr part(size_t input, int64_t direction, Shape shape) const {
    return part_of(n_.input(input), input, direction, std::move(shape));
  }
  Expr recurrent_weights(int64_t direction) const {
    return {b_, b_.transpose(part(2, direction, {gates_ * units_, units_}), {1, 0})};
  }
  /// Multiplies the state by its weights.
  Activation recurrent_product(int64_t direction) const {
    if (is_quantized_) return quantized_product(2, direction, units_);
    return [weights = recurrent_weights(direction)](const Expr& state) { return matmul(state, weights); };
  }
  Expr input_product(int64_t direction) const {
    if (is_quantized_) return quantized_product(1, direction, x_.shape()[2])({b_, x_});
    const Value weights = b_.transpose(part(1, direction, {gates_ * units_, x_.shape()[2]}), {1, 0});
    return {b_, b_.matmul(x_, weights)};
  }
  /// That of the input, and that of the state.
  Exprs biases(int64_t direction) const {
    const Shape shape = {2 * gates_ * units_};
    return equal_parts(n_.optional_input(3) ? part(3, direction, shape) : zeros(shape), 2);
  }

  const Activation& activation(int64_t direction, size_t i) const {
    return activations_[direction * activations_each_ + i];
  }
  Activation clipped_activation(int64_t direction, size_t i) const {
    return [&apply = activation(direction, i), clip = clip_](const Expr& x) {
      return apply(clip ? clamp(x, -*clip, *clip) : x);
    };
  }

  /// The state has `parts`, the first of which is the output.
  Recurrence recurrence(int64_t direction, size_t parts) const {
    Recurrence recurrence{
        .initial = {}, .recorded = n_.gives(0) ? 1U : 0U, .lengths = lengths_, .is_reversed = reversed_[direction]};
    for (size_t input = 5; input < 5 + parts; ++input) {
      const Value given = n_.optional_input(input);
      const Shape shape = {batch(), units_};
      recurrence.initial.push_back(
          given ? part_of(b_.move_axis(given, is_batch_first_ ? 1 : 0, 0), input, direction, shape) : zeros(shape));
    }
    return recurrence;
  }

  Values results(const std::function<Run(int64_t direction)>& run_direction) const {
    std::vector<Values> parts;
    for (int64_t direction = 0; direction < directions(); ++direction) {
      const Run run = run_direction(direction);
      parts.resize(1 + run.last.size());
      parts[0].push_back(run.histories.empty() ? zeros({0, batch(), units_}) : run.histories[0]);
      for (size_t i = 0; i < run.last.size(); ++i) {
        // As in ONNX Runtime, a row of no steps ends in zeros.
        parts[1 + i].push_back(lengths_ ? where(Expr(b_, lengths_) > 0, run.last[i], 0) : run.last[i]);
      }
    }
    Values results = {b_.move_axis(b_.stack(parts[0], 1), 2, is_batch_first_ ? 0 : 2)};
    for (const Values& last : std::span(parts).subspan(1)) results.push_back(b_.stack(last, is_batch_first_ ? 1 : 0));
    for (Value& result : results) result = b_.cast(result, n_.input(0).dtype());
    return results;
  }

 private:
  const Dim& batch() const { return x_.shape()[1]; }
  Value widened(Value x) const { return is_half(x.dtype()) ? b_.cast(x, DType::f32) : x; }
  Expr zeros(const Shape& shape) const { return {b_, b_.broadcast_to(b_.scalar(0, x_.dtype()), shape)}; }

  /// ONNX Runtime stores these weights transposed. Their scales and zero points follow the LSTM's own inputs.
  Activation quantized_product(size_t input, int64_t direction, const Dim& depth) const {
    const auto own = [&](size_t index) { return b_.squeeze(b_.narrow(n_.input(index), 0, direction, 1), {0}); };
    const Quantization by{own(6 + 2 * input), own(7 + 2 * input)};
    return [by, weights = part(input, direction, {depth, gates_ * units_})](const Expr& x) {
      return Expr(x.builder(), dynamically_quantized_matmul(x.builder(), x, weights, by));
    };
  }

  Expr part_of(Value all, size_t input, int64_t direction, Shape shape) const {
    require(all.rank() == shape.size() + 1, "its input {} is {}, and must have {} axes", input, all.type(),
            shape.size() + 1);
    for (size_t axis = 0; axis < all.rank(); ++axis) {
      b_.checks.equal(all.shape()[axis], axis == 0 ? directions() : shape[axis - 1],
                      format("its input {} has a size of {{}} where {{}} is needed", input));
    }
    return {b_, widened(b_.reshape(b_.narrow(all, 0, direction, 1), std::move(shape)))};
  }

  Builder& b_;
  OnnxNode& n_;
  int64_t gates_;
  bool is_quantized_;
  bool is_batch_first_;
  std::optional<float> clip_;
  std::vector<bool> reversed_;  ///< For each direction.
  std::vector<Activation> activations_;
  size_t activations_each_ = 0;
  Value x_;
  Value lengths_;
  Dim units_;
};

Values plain_rnn(Builder& b, OnnxNode& n) {
  const Layer layer(b, n, 1, {"Tanh"});
  return layer.results([&](int64_t direction) {
    const Exprs biases = layer.biases(direction);
    const Expr weights = layer.recurrent_weights(direction);
    const Activation activation = layer.clipped_activation(direction, 0);
    return recur(
        layer.input_product(direction) + (biases[0] + biases[1]), layer.recurrence(direction, 1),
        [&](const Expr& x, const Exprs& state) -> Exprs { return {activation(matmul(state[0], weights) + x)}; });
  });
}

/// The gates are update, reset, candidate.
Values gru(Builder& b, OnnxNode& n) {
  const Layer layer(b, n, 3, {"Sigmoid", "Tanh"});
  const bool resets_product = n.flag("linear_before_reset");
  return layer.results([&](int64_t direction) {
    const Exprs biases = layer.biases(direction);
    const Expr weights = layer.recurrent_weights(direction);
    // The candidate's columns of the product wait for the reset gate, unless that is applied afterwards.
    const int64_t early_gates = resets_product ? 3 : 2;
    const Dim early = early_gates * layer.units();
    const Values columns = b.split(weights, 1, {early, 3 * layer.units() - early});
    const Expr inputs = layer.input_product(direction) + (resets_product ? biases[0] : biases[0] + biases[1]);
    return recur(inputs, layer.recurrence(direction, 1), [&](const Expr& x, const Exprs& state) -> Exprs {
      const Exprs own = equal_parts(x, 3);
      const Expr product = matmul(state[0], {b, columns[0]});
      const Exprs fed = equal_parts(resets_product ? product + biases[1] : product, early_gates);
      const auto candidate_sum = [&](const Expr& reset) {
        return own[2] + (resets_product ? reset * fed[2] : matmul(reset * state[0], {b, columns[1]}));
      };
      return {gru_step(own[1] + fed[1], own[0] + fed[0], candidate_sum, state[0],
                       layer.clipped_activation(direction, 0), layer.clipped_activation(direction, 1))
                  .hidden};
    });
  });
}

/// The gates are input, output, forget, candidate, and the peepholes are those of the first three.
template <bool is_quantized>
Values lstm(Builder& b, OnnxNode& n) {
  const Layer layer(b, n, 4, {"Sigmoid", "Tanh", "Tanh"}, is_quantized);
  return layer.results([&](int64_t direction) {
    LstmOptions options{.gate = layer.clipped_activation(direction, 0),
                        .candidate = layer.clipped_activation(direction, 1),
                        .output = layer.activation(direction, 2),
                        .couples_gates = n.flag("input_forget")};
    if (n.optional_input(7))
      options.peepholes = permuted(equal_parts(layer.part(7, direction, {3 * layer.units()}), 3), {0, 2, 1});
    const Exprs biases = layer.biases(direction);
    const Activation product = layer.recurrent_product(direction);
    return recur(layer.input_product(direction) + (biases[0] + biases[1]), layer.recurrence(direction, 2),
                 [&](const Expr& x, const Exprs& state) -> Exprs {
                   const Exprs sums = equal_parts(product(state[0]) + x, 4);
                   const LstmStep step = lstm_step({sums[0], sums[2], sums[3], sums[1]}, state[1], options);
                   return {step.hidden, step.cell};
                 });
  });
}

constexpr auto rows = std::to_array<OnnxOp>({
    {"RNN", plain_rnn},
    {"GRU", gru},
    {"LSTM", lstm<false>},
    {"com.microsoft.DynamicQuantizeLSTM", lstm<true>},
});

}  // namespace

OnnxOps recurrent_ops() { return rows; }

}  // namespace ingot::onnx
