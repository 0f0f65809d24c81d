// If, Loop and Scan.
#include "import/onnx/branches.hpp"
#include "import/onnx/loops.hpp"
#include "import/onnx/scope.hpp"
#include "import/onnx/table.hpp"

namespace ingot::onnx {
namespace {

Data if_then_else(Builder& b, OnnxNode& n) {
  const Value condition = n.input(0);
  require(condition.dtype() == DType::boolean, "the condition is {} but must be one boolean", condition.type());
  const auto then_branch = n.attr<Subgraph>("then_branch");
  const auto else_branch = n.attr<Subgraph>("else_branch");
  return branch(
      b, condition, [&] { return n.scope().import_subgraph(*then_branch, {}); },
      [&] { return n.scope().import_subgraph(*else_branch, {}); });
}

/// A body gives the next state, and then one item for each of the sequences that follow the state.
Data after_turn(Builder& b, Data results, const Data& state, size_t carried) {
  for (size_t i = carried; i < results.size(); ++i) results[i] = appended(b, state[i], results[i]);
  return results;
}

Data with_empty_sequences(Data state, const GraphProto& body) {
  require(state.size() <= body.outputs.size(), "its body must give at least {} results", state.size());
  state.resize(body.outputs.size(), sequence_of({}));
  return state;
}

Value one_flag(Builder& b, const Datum& x) {
  const auto as_scalar = [&](const Datum& flag) -> Data { return {b.reshape(tensor_of(b, flag), {})}; };
  return for_each_reading(b, x, as_scalar).front().value;
}

/// The state is the condition, the carried values, the sequences of scan outputs, and the number of the turn.
Data loop(Builder& b, OnnxNode& n) {
  const auto body = n.attr<Subgraph>("body");
  const Value limit = n.optional_input(0) ? b.reshape(b.cast(n.input(0), DType::i64), {}) : Value();
  const Value condition = n.optional_input(1) ? n.input(1) : b.scalar(1, DType::boolean);
  Data start = {one_flag(b, condition)};
  for (size_t i = 2; i < n.input_count(); ++i) start.push_back(n.datum(i));
  const size_t carried = start.size();
  start = with_empty_sequences(start, *body);
  start.emplace_back(b.scalar(0, DType::i64));

  const auto goes_on = [&](const Data& state) {
    if (!limit) return state.front().value;
    return b.min(state.front().value, b.less(state.back().value, limit));
  };
  // As in ONNX Runtime, the body sees the first two in the rank that it declares for them.
  const auto as_declared = [&](Value x, size_t input) {
    const bool is_vector =
        input < body->inputs.size() && body->inputs[input].shape && body->inputs[input].shape->size() == 1;
    return is_vector ? b.reshape(x, {1}) : x;
  };
  Data end = repeat(b, start, goes_on, [&](const Data& state) {
    Data arguments = {as_declared(state.back().value, 0), as_declared(state.front().value, 1)};
    arguments.insert(arguments.end(), state.begin() + 1, state.begin() + static_cast<int64_t>(carried));
    Data next = after_turn(b, n.scope().import_subgraph(*body, arguments), state, carried);
    const Value flag = one_flag(b, next.front());
    next.front() = scalar_of(flag) == 1.0 ? state.front() : flag;
    next.emplace_back(b.add(state.back().value, 1));
    return next;
  });

  std::optional<Dim> turns;
  if (limit && scalar_of(end.front().value) == 1.0 && contents_of(limit)) turns = max(b.sizes_of(limit).front(), 0);
  end.pop_back();
  for (size_t i = carried; i < end.size(); ++i) end[i] = stacked(b, end[i], turns);
  return {end.begin() + 1, end.end()};
}

Ints one_for_each(OnnxNode& n, Name name, size_t count) {
  Ints values = n.optional_attr<Ints>(name).value_or(Ints(count, 0));
  require(values.size() == count, "'{}' has {} values, where {} are needed", name, values.size(), count);
  return values;
}

/// The inputs from `first` on: the state, and the tensors to scan.
std::pair<Values, Values> scan_operands(OnnxNode& n, size_t first) {
  Values all;
  for (size_t i = first; i < n.input_count(); ++i) all.push_back(n.input(i));
  const auto scanned = n.attr<int64_t>("num_scan_inputs");
  require(scanned > 0 && scanned <= std::ssize(all), "it cannot scan {} of its {} inputs", scanned, all.size());
  return {{all.begin(), all.end() - scanned}, {all.end() - scanned, all.end()}};
}

/// Scans along the leading axes. Gives the last state, and then the stacked outputs.
Values scan_leading_axes(Builder& b, OnnxNode& n, const Values& initial, Values scanned, Name directions) {
  const auto body = n.attr<Subgraph>("body");
  const Ints is_reversed = one_for_each(n, directions, scanned.size());
  const Dim length = scanned.front().shape().front();
  for (size_t i = 0; i < scanned.size(); ++i) {
    b.checks.equal(scanned[i].shape().front(), length, "it scans axes of sizes {} and {} together");
    if (is_reversed[i] != 0) scanned[i] = b.reverse(scanned[i], {0});
  }
  const Data start = with_empty_sequences({initial.begin(), initial.end()}, *body);
  const Data end = repeat_times(b, b.size_value(length, DType::i64), start, [&](Value turn, const Data& state) {
    Data arguments(state.begin(), state.begin() + std::ssize(initial));
    for (const Value x : scanned) arguments.emplace_back(b.gather(x, turn, 0));
    return after_turn(b, n.scope().import_subgraph(*body, arguments), state, initial.size());
  });
  Values results;
  for (const Datum& x : end)
    results.push_back(results.size() < initial.size() ? tensor_of(b, x) : stacked(b, x, length));
  return results;
}

Data scan(Builder& b, OnnxNode& n) {
  auto [initial, scanned] = scan_operands(n, 0);
  const Ints input_axes = one_for_each(n, "scan_input_axes", scanned.size());
  for (size_t i = 0; i < scanned.size(); ++i) scanned[i] = b.move_axis(scanned[i], input_axes[i], 0);
  Values results = scan_leading_axes(b, n, initial, scanned, "scan_input_directions");
  const std::span outputs = std::span(results).subspan(initial.size());
  const Ints axes = one_for_each(n, "scan_output_axes", outputs.size());
  const Ints is_reversed = one_for_each(n, "scan_output_directions", outputs.size());
  for (size_t i = 0; i < outputs.size(); ++i) {
    outputs[i] = b.move_axis(is_reversed[i] != 0 ? b.reverse(outputs[i], {0}) : outputs[i], 0, axes[i]);
  }
  return {results.begin(), results.end()};
}

/// In opset 8 everything has a batch axis, and each row a length of its own, after which its outputs are zeros.
Data batched_scan(Builder& b, OnnxNode& n) {
  const Value lengths = n.optional_input(0);
  const std::pair<Values, Values> operands = scan_operands(n, 1);
  for (const Value x : operands.second) require(x.rank() >= 2, "{} has no batch and sequence axes", x.type());
  const Dim batch = operands.second.front().shape()[0];
  const Dim longest = operands.second.front().shape()[1];
  const Data start = with_empty_sequences({}, *n.attr<Subgraph>("body"));
  Data end = repeat_times(b, b.size_value(batch, DType::i64), start, [&](Value row, const Data& state) {
    const Dim length = lengths ? b.count_of(b.gather(lengths, row, 0)) : longest;
    auto [initial, scanned] = operands;
    for (Value& x : initial) x = b.gather(x, row, 0);
    for (Value& x : scanned) x = b.narrow(b.gather(x, row, 0), 0, 0, length);
    Values results = scan_leading_axes(b, n, initial, scanned, "directions");
    for (Value& x : std::span(results).subspan(initial.size())) {
      Shape after(x.rank(), 0);
      after[0] = longest - length;
      x = b.pad(x, Shape(x.rank(), 0), after, 0);
    }
    return after_turn(b, {results.begin(), results.end()}, state, 0);
  });
  for (Datum& x : end) x = stacked(b, x, batch);
  return end;
}

constexpr auto rows = std::to_array<DataOp>({
    {"If", if_then_else},
    {"Loop", loop},
    {"Scan", [](Builder& b, OnnxNode& n) { return n.in_opset(Since{9}) ? scan(b, n) : batched_scan(b, n); }},
});

}  // namespace

DataOps control_ops() { return rows; }

}  // namespace ingot::onnx
