// Fused recurrent cells and layers, and the decoder that often follows them.
#include "import/tf/ops/operands.hpp"
#include "ops/control_flow.hpp"
#include "ops/lists.hpp"
#include "ops/ordering.hpp"

namespace ingot::tf {
namespace {

using State = std::vector<Expr>;

Expr sigmoid(const Expr& x) { return {x.builder(), x.builder().apply(Fn::sigmoid, {x})}; }
Expr hyperbolic_tangent(const Expr& x) { return {x.builder(), x.builder().apply(Fn::tanh, {x})}; }

State equal_parts(const Expr& x, int64_t axis, int64_t count) {
  Builder& b = x.builder();
  State parts;
  const Dim size = x.shape()[normalized_axis(axis, x.shape().size())] / count;
  for (const Value part : b.split(x, axis, Shape(count, size))) parts.emplace_back(b, part);
  return parts;
}

struct Run {
  State last;
  State histories;  ///< [time, ...], for the first parts of the state.
};

/// Steps through `x`, which is [time, batch, ...]. A row keeps its state once its length is reached, and records zeros.
Run recur(const Expr& x, const Expr& lengths, const State& initial, size_t recorded,
          const std::function<State(const Expr& x, const State&)>& step) {
  Builder& b = x.builder();
  const size_t count = initial.size();
  const Dim time = x.shape().front();
  Values start(initial.begin(), initial.end());
  start.insert(start.end(), recorded, b.emit(EmptyList{}, {}));
  start.push_back(b.scalar(0, lengths.dtype()));
  const auto has_more = [&](const Values& values) {
    return b.less(values.back(), b.size_value(time, lengths.dtype()));
  };
  const Values end = while_loop(b, start, has_more, [&](Values values) {
    const Expr now(b, values.back());
    State state;
    for (size_t i = 0; i < count; ++i) state.emplace_back(b, values[i]);
    const State next = step(x.at(now, 0), state);
    for (size_t i = 0; i < count; ++i) {
      const Expr fitted = next[i].reshaped(state[i].shape());
      values[i] = where(now < lengths, fitted, state[i]);
      if (i < recorded)
        values[count + i] = b.emit(SetItem{.grows = true}, {values[count + i], now, where(now < lengths, fitted, 0)});
    }
    values.back() = now + 1;
    return values;
  });
  Run run;
  for (size_t i = 0; i < count; ++i) {
    run.last.emplace_back(b, end[i]);
    Shape shape = initial[i].shape();
    shape.insert(shape.begin(), time);
    if (i < recorded) run.histories.emplace_back(b, b.emit(JoinList{.type = {x.dtype(), shape}}, {end[count + i]}));
  }
  return run;
}

/// `x` and `h` hold the gates' inputs from the sequence and from the state: reset, update, candidate.
State cudnn_gru_step(const Expr& x, const Expr& h, const State& state) {
  const State own = equal_parts(x, -1, 3);
  const State fed = equal_parts(h, -1, 3);
  const Expr update = sigmoid(own[1] + fed[1]);
  return {(1 - update) * hyperbolic_tangent(own[2] + sigmoid(own[0] + fed[0]) * fed[2]) + update * state[0]};
}

/// The gates are input, forget, candidate, output.
State cudnn_lstm_step(const Expr& x, const Expr& h, const State& state) {
  const State gates = equal_parts(x + h, -1, 4);
  const Expr cell = sigmoid(gates[1]) * state[1] + sigmoid(gates[0]) * hyperbolic_tangent(gates[2]);
  return {sigmoid(gates[3]) * hyperbolic_tangent(cell), cell};
}

/// What Keras writes for an LSTM or a GRU on a machine with a GPU. Dropout acts only between layers.
Values cudnn_layer(Builder& b, TfNode& n) {
  n.waive({"dropout", "is_training", "seed", "seed2"});
  n.choice("input_mode", {"linear_input"}, "linear_input");
  n.choice("direction", {"unidirectional"}, "unidirectional");
  const bool is_lstm = n.choice("rnn_mode", {"lstm", "gru"}, "lstm") == "lstm";
  const int64_t time_axis = n.flag("time_major", true) ? 0 : 1;
  const Expr x(b, b.move_axis(operand(b, n, 0, 3), time_axis, 0));
  const Shape state_shape = operand(b, n, 1, 3).shape();
  if (n.integer("num_proj", 0) != 0 || state_shape[time_axis] != 1)
    refuse("cuDNN layers that are stacked or projected");
  const Dim& batch = x.shape()[1];
  const Dim& units = state_shape[2];
  const Dim gates = units * (is_lstm ? 4 : 3);
  const Values packed = b.split(operand(b, n, 3, 1), 0, {gates * x.shape()[2], gates * units, gates, gates});
  const auto affine = [&](const Expr& from, size_t i) {
    const Value weights = b.transpose(b.reshape(packed[i], {gates, from.shape().back()}), {1, 0});
    return matmul(from, {b, weights}) + Expr(b, packed[i + 2]);
  };
  State initial = {operand(b, n, 1).reshaped({batch, units})};
  if (is_lstm) initial.push_back(operand(b, n, 2).reshaped({batch, units}));
  const Expr lengths =
      n.data().size() > 4 ? operand(b, n, 4).reshaped({batch, 1}) : size_expr(b, x.shape()[0], DType::i32);
  const Run run = recur(affine(x, 0), lengths, initial, 1, [&](const Expr& now, const State& state) {
    return (is_lstm ? cudnn_lstm_step : cudnn_gru_step)(now, affine(state[0], 1), state);
  });
  return {b.move_axis(run.histories[0], 0, time_axis), run.last[0].reshaped(state_shape),
          is_lstm ? Value(run.last[1].reshaped(state_shape)) : b.constant(Tensor(x.dtype(), {}))};
}

/// The results of LSTMBlockCell. `weights` is the number of the input that they start at.
State lstm_cell(TfNode& n, size_t weights, const Expr& x, const Expr& cell_before, const Expr& h) {
  Builder& b = x.builder();
  const bool is_second_version = n.definition().op.ends_with("V2");
  const Expr both(b, b.concat({x, h}, -1));
  State gates = equal_parts(matmul(both, operand(b, n, weights, 2)) + operand(b, n, weights + 4, 1), -1, 4);
  if (is_second_version) std::swap(gates[1], gates[2]);
  const auto gate = [&](const Expr& sum, size_t peephole, const Expr& cell) {
    return sigmoid(n.flag("use_peephole") ? sum + cell * operand(b, n, weights + peephole, 1) : sum);
  };
  const Expr input = gate(gates[0], 1, cell_before);
  const Expr candidate = hyperbolic_tangent(gates[1]);
  const Expr forget = gate(gates[2] + n.number("forget_bias", is_second_version ? 0 : 1), 2, cell_before);
  const double limit = n.number("cell_clip", is_second_version ? 0 : 3);
  Expr cell = candidate * input + cell_before * forget;
  if (limit > 0) cell = clamp(cell, -limit, limit);
  const Expr output = gate(gates[3], 3, cell);
  return {input, cell, forget, output, candidate, hyperbolic_tangent(cell), hyperbolic_tangent(cell) * output};
}
constexpr std::string_view lstm_outputs = "i cs f o ci co h";

Values block_lstm_cell(Builder& b, TfNode& n) {
  const State results = lstm_cell(n, 3, operand(b, n, 0, 2), operand(b, n, 1, 2), operand(b, n, 2, 2));
  return {results.begin(), results.end()};
}

Values block_lstm(Builder& b, TfNode& n) {
  const Expr x = operand(b, n, 1, 3);
  const State initial = {operand(b, n, 2, 2), operand(b, n, 3, 2)};
  const Run run = recur(x, operand(b, n, 0, 0), initial, 2, [&](const Expr& now, const State& state) -> State {
    const State results = lstm_cell(n, 4, now, state[0], state[1]);
    return {results[1], results.back()};
  });
  // Few models read the gates, so the loop does not record them: they follow from the states.
  const auto before = [&](size_t i) {
    return Expr(b, b.narrow(b.concat({b.unsqueeze(initial[i], {0}), run.histories[i]}, 0), 0, 0, x.shape()[0]));
  };
  State results = lstm_cell(n, 4, x, before(0), before(1));
  results[1] = run.histories[0];
  results.back() = run.histories[1];
  return {results.begin(), results.end()};
}

Values block_gru_cell(Builder& b, TfNode& n) {
  const Expr h = operand(b, n, 1, 2);
  const auto affine = [&](const Expr& state, size_t i) {
    return matmul(Expr(b, b.concat({n.input(0), state}, -1)), operand(b, n, i, 2)) + operand(b, n, i + 2, 1);
  };
  const State gates = equal_parts(sigmoid(affine(h, 2)), -1, 2);
  const Expr candidate = hyperbolic_tangent(affine(h * gates[0], 3));
  return {gates[0], gates[1], candidate, gates[1] * (h - candidate) + candidate};
}

Values greedy_ctc_decoder(Builder& b, TfNode& n) {
  const Expr scores(b, b.transpose(operand(b, n, 0, 3), {1, 0, 2}));
  const Dim& batch = scores.shape()[0];
  const Dim& time = scores.shape()[1];
  const int64_t blank = n.integer("blank_index", -1);
  const Expr labels(b, b.arg_reduce(Fn::max, scores, -1, /*keep_axis=*/false));
  const Expr is_read = counting(b, DType::i32, time) < operand(b, n, 1).reshaped({batch, 1});
  Expr is_kept = is_read && labels != size_expr(b, blank < 0 ? scores.shape()[2] + blank : blank, DType::i64);
  if (n.flag("merge_repeated"))
    is_kept = is_kept && labels != Expr(b, b.narrow(b.pad(labels, {0, 1}, {0, 0}, -1), 1, 0, time));
  const Expr counts(b, cumulative(b, Combine::add, is_kept.to(DType::i64), 1));
  const Value places = nonzero_places(b, is_kept);
  const auto kept = [&](const Expr& x) { return x.reshaped({batch * time}).at(places, 0); };
  const Value longest = max(counts.reduced(Fn::max, {0, 1}), 0).reshaped({});
  const Expr best(b, b.reduce(Fn::max, scores, {-1}, false));
  return {b.stack({kept({b, b.iota(DType::i64, labels.shape())}), kept(counts) - 1}, 1), kept(labels),
          b.stack({b.size_value(batch, DType::i64), longest}, 0), -where(is_read, best, 0).reduced(Fn::add, {1})};
}

constexpr TfOp rows[] = {
    {"BlockLSTM", block_lstm, lstm_outputs},
    {"BlockLSTMV2", block_lstm, lstm_outputs},
    {"CTCGreedyDecoder", greedy_ctc_decoder, "decoded_indices decoded_values decoded_shape log_probability"},
    {"CudnnRNN", cudnn_layer, "output output_h output_c"},
    {"CudnnRNNV2", cudnn_layer, "output output_h output_c"},
    {"CudnnRNNV3", cudnn_layer, "output output_h output_c"},
    {"GRUBlockCell", block_gru_cell, "r u c h"},
    {"LSTMBlockCell", block_lstm_cell, lstm_outputs},
};

}  // namespace

std::span<const TfOp> recurrent_ops() { return rows; }

}  // namespace ingot::tf
