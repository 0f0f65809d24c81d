#include "ops/recurrent.hpp"

#include "ops/control_flow.hpp"
#include "ops/lists.hpp"

namespace ingot {
namespace {

/// Up to this many steps are written out, which leaves a graph of kernels only.
constexpr int64_t max_steps_in_line = 64;

using Step = std::function<Exprs(const Expr&, const Exprs&)>;

/// Advances `state` by the step at the time `now`, and gives what to record of it.
Values advance(const Expr& input, const Expr& now, Exprs& state, const Recurrence& recurrence, const Step& step) {
  const Exprs next = step(input, state);
  Values records;
  for (size_t i = 0; i < state.size(); ++i) {
    const Expr fitted = next[i].reshaped(state[i].shape());
    const auto masked = [&](const Expr& otherwise) {
      if (!recurrence.lengths) return fitted;
      return where(now.to(recurrence.lengths.dtype()) < Expr(now.builder(), recurrence.lengths), fitted, otherwise);
    };
    if (i < recurrence.recorded) records.push_back(masked(0));
    state[i] = masked(state[i]);
  }
  return records;
}

Run written_out(const Expr& x, int64_t time, const Recurrence& recurrence, const Step& step) {
  Builder& b = x.builder();
  Run run{recurrence.initial, {}};
  std::vector<Values> histories(recurrence.recorded, Values(time));
  for (int64_t turn = 0; turn < time; ++turn) {
    const int64_t now = recurrence.is_reversed ? time - 1 - turn : turn;
    const Expr input(b, b.squeeze(x.part(0, now), {0}));
    const Values records = advance(input, size_expr(b, now, DType::i32), run.last, recurrence, step);
    for (size_t i = 0; i < records.size(); ++i) histories[i][now] = records[i];
  }
  for (const Values& history : histories) run.histories.emplace_back(b, b.stack(history, 0));
  return run;
}

Run in_a_loop(const Expr& x, const Recurrence& recurrence, const Step& step) {
  Builder& b = x.builder();
  const size_t count = recurrence.initial.size();
  const Dim time = x.shape().front();
  Values start(recurrence.initial.begin(), recurrence.initial.end());
  start.insert(start.end(), recurrence.recorded, b.emit(EmptyList{}, {}));
  start.push_back(b.size_value(recurrence.is_reversed ? time - 1 : 0, DType::i32));
  const auto has_more = [&](const Values& values) {
    return recurrence.is_reversed ? b.less_equal(0, values.back())
                                  : b.less(values.back(), b.size_value(time, DType::i32));
  };
  const Values end = rolled_loop(b, start, has_more, [&](Values values) {
    const Expr now(b, values.back());
    Exprs state;
    for (size_t i = 0; i < count; ++i) state.emplace_back(b, values[i]);
    const Values records = advance(x.at(now, 0), now, state, recurrence, step);
    std::ranges::copy(state, values.begin());
    for (size_t i = 0; i < records.size(); ++i) {
      values[count + i] = b.emit(SetItem{.grows = true}, {values[count + i], now, records[i]});
    }
    values.back() = now + (recurrence.is_reversed ? -1 : 1);
    return values;
  });
  Run run;
  for (size_t i = 0; i < count; ++i) {
    run.last.emplace_back(b, end[i]);
    Shape shape = recurrence.initial[i].shape();
    shape.insert(shape.begin(), time);
    if (i < recurrence.recorded)
      run.histories.emplace_back(b, b.emit(JoinList{.type = {x.dtype(), shape}}, {end[count + i]}));
  }
  return run;
}

}  // namespace

Expr sigmoid(const Expr& x) { return {x.builder(), x.builder().apply(Fn::sigmoid, {x})}; }
Expr hyperbolic_tangent(const Expr& x) { return {x.builder(), x.builder().apply(Fn::tanh, {x})}; }

Exprs equal_parts(const Expr& x, int64_t count) {
  Builder& b = x.builder();
  require(!x.shape().empty(), "a scalar has no parts");
  Exprs parts;
  for (const Value part : b.split(x, -1, Shape(count, x.shape().back() / count))) parts.emplace_back(b, part);
  return parts;
}

LstmStep lstm_step(const LstmGates& sums, const Expr& cell_before, const LstmOptions& options) {
  const auto gate = [&](const Expr& sum, size_t peephole, const Expr& cell) {
    return options.gate(options.peepholes.empty() ? sum : sum + cell * options.peepholes[peephole]);
  };
  const Expr input = gate(sums.input, 0, cell_before);
  const Expr forget = options.couples_gates ? 1 - input : gate(sums.forget, 1, cell_before);
  const Expr candidate = options.candidate(sums.candidate);
  Expr cell = candidate * input + cell_before * forget;
  if (options.cell_limit > 0) cell = clamp(cell, -options.cell_limit, options.cell_limit);
  const Expr output = gate(sums.output, 2, cell);
  const Expr squashed = options.output(cell);
  return {{input, forget, candidate, output}, cell, squashed, squashed * output};
}

GruStep gru_step(const Expr& reset_sum, const Expr& update_sum, const Activation& candidate_sum,
                 const Expr& hidden_before, const Activation& gate, const Activation& candidate) {
  const Expr reset = gate(reset_sum);
  const Expr update = gate(update_sum);
  const Expr fresh = candidate(candidate_sum(reset));
  return {reset, update, fresh, (1 - update) * fresh + update * hidden_before};
}

Run recur(const Expr& x, const Recurrence& recurrence, const Step& step) {
  const int64_t time = x.shape().front().constant().value_or(0);
  return time > 0 && time <= max_steps_in_line ? written_out(x, time, recurrence, step)
                                               : in_a_loop(x, recurrence, step);
}

}  // namespace ingot
