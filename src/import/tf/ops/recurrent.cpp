// Fused recurrent cells and layers, and the decoder that often follows them.
#include "ops/recurrent.hpp"
#include "import/tf/ops/operands.hpp"
#include "ops/ordering.hpp"

namespace ingot::tf {
namespace {

/// `x` and `h` hold the gates' inputs from the sequence and from the state: reset, update, candidate.
Exprs cudnn_gru_step(const Expr& x, const Expr& h, const Exprs& state) {
  const Exprs own = equal_parts(x, 3);
  const Exprs fed = equal_parts(h, 3);
  const auto candidate_sum = [&](const Expr& reset) { return own[2] + reset * fed[2]; };
  return {gru_step(own[0] + fed[0], own[1] + fed[1], candidate_sum, state[0]).hidden};
}

Exprs cudnn_lstm_step(const Expr& x, const Expr& h, const Exprs& state) {
  const Exprs sums = equal_parts(x + h, 4);
  const LstmStep step = lstm_step({sums[0], sums[1], sums[2], sums[3]}, state[1]);
  return {step.hidden, step.cell};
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
  Exprs initial = {operand(b, n, 1).reshaped({batch, units})};
  if (is_lstm) initial.push_back(operand(b, n, 2).reshaped({batch, units}));
  const Value lengths = n.data().size() > 4 ? operand(b, n, 4).reshaped({batch, 1}) : Value();
  const Run run = recur(affine(x, 0), {initial, 1, lengths}, [&](const Expr& now, const Exprs& state) {
    return (is_lstm ? cudnn_lstm_step : cudnn_gru_step)(now, affine(state[0], 1), state);
  });
  return {b.move_axis(run.histories[0], 0, time_axis), run.last[0].reshaped(state_shape),
          is_lstm ? Value(run.last[1].reshaped(state_shape)) : b.constant(Tensor(x.dtype(), {}))};
}

/// The results of LSTMBlockCell. `weights` is the number of the input that they start at.
Exprs lstm_cell(TfNode& n, size_t weights, const Expr& x, const Expr& cell_before, const Expr& h) {
  Builder& b = x.builder();
  const bool is_second_version = n.definition().op.ends_with("V2");
  const Expr both(b, b.concat({x, h}, -1));
  Exprs sums = equal_parts(matmul(both, operand(b, n, weights, 2)) + operand(b, n, weights + 4, 1), 4);
  if (!is_second_version) std::swap(sums[1], sums[2]);
  LstmOptions options{.cell_limit = n.number("cell_clip", is_second_version ? 0 : 3)};
  for (size_t i = 1; i <= 3 && n.flag("use_peephole"); ++i) options.peepholes.push_back(operand(b, n, weights + i, 1));
  const Expr forget = sums[1] + n.number("forget_bias", is_second_version ? 0 : 1);
  const auto [gates, cell, squashed, hidden] = lstm_step({sums[0], forget, sums[2], sums[3]}, cell_before, options);
  return {gates.input, cell, gates.forget, gates.output, gates.candidate, squashed, hidden};
}
constexpr std::string_view lstm_outputs = "i cs f o ci co h";

Values block_lstm_cell(Builder& b, TfNode& n) {
  const Exprs results = lstm_cell(n, 3, operand(b, n, 0, 2), operand(b, n, 1, 2), operand(b, n, 2, 2));
  return {results.begin(), results.end()};
}

Values block_lstm(Builder& b, TfNode& n) {
  const Expr x = operand(b, n, 1, 3);
  const Exprs initial = {operand(b, n, 2, 2), operand(b, n, 3, 2)};
  const Run run = recur(x, {initial, 2, operand(b, n, 0, 0)}, [&](const Expr& now, const Exprs& state) -> Exprs {
    const Exprs results = lstm_cell(n, 4, now, state[0], state[1]);
    return {results[1], results.back()};
  });
  // Few models read the gates, so the loop does not record them: they follow from the states.
  const auto before = [&](size_t i) {
    return Expr(b, b.narrow(b.concat({b.unsqueeze(initial[i], {0}), run.histories[i]}, 0), 0, 0, x.shape()[0]));
  };
  Exprs results = lstm_cell(n, 4, x, before(0), before(1));
  results[1] = run.histories[0];
  results.back() = run.histories[1];
  return {results.begin(), results.end()};
}

Values block_gru_cell(Builder& b, TfNode& n) {
  const Expr h = operand(b, n, 1, 2);
  const auto affine = [&](const Expr& state, size_t i) {
    return matmul(Expr(b, b.concat({n.input(0), state}, -1)), operand(b, n, i, 2)) + operand(b, n, i + 2, 1);
  };
  const Exprs sums = equal_parts(affine(h, 2), 2);
  const GruStep step = gru_step(sums[0], sums[1], [&](const Expr& reset) { return affine(h * reset, 3); }, h);
  return {step.reset, step.update, step.candidate, step.hidden};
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
