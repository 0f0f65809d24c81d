// Attention as a recurrence over a matrix for each head: [batch, heads, key size, value size].
#include "import/onnx/loops.hpp"
#include "import/onnx/rows/attention.hpp"
#include "import/onnx/table.hpp"
#include "ops/elementwise.hpp"

namespace ingot::onnx {
namespace {

struct Rule {
  bool decays;
  bool corrects;  ///< Writes only what the state does not already give for the key.
};

Values linear_attention(Builder& b, OnnxNode& n) {
  const Rule rule = n.choice<Rule>(
      "update_rule",
      {{"gated_delta", {true, true}}, {"gated", {true, false}}, {"delta", {false, true}}, {"linear", {false, false}}});
  n.waive("chunk_size");  // It is a hint for tuning.
  const auto key_heads = n.attr<int64_t>("kv_num_heads");
  const auto given_query_heads = n.attr<int64_t>("q_num_heads");
  const int64_t value_heads = n.integer("v_num_heads", 0);
  require(key_heads > 0 && given_query_heads % key_heads == 0, "{} query heads cannot share {} states",
          given_query_heads, key_heads);
  require(value_heads == 0 || (value_heads > 0 && value_heads % key_heads == 0 && given_query_heads == key_heads),
          "{} value heads cannot share {} query heads and {} key heads", value_heads, given_query_heads, key_heads);
  const int64_t heads = value_heads > 0 ? value_heads : key_heads;
  const int64_t sharers = heads / key_heads;
  const int64_t query_heads = given_query_heads * sharers;
  const DType dtype = n.input(0).dtype();
  const DType wide = arithmetic_dtype(dtype);
  const auto by_head = [&](size_t index, int64_t count) {
    require(n.input(index).rank() == 3, "{} must have 3 axes", n.input(index).type());
    return Expr(b, as_heads(b, n.input(index), count)).to(wide);
  };
  const auto for_each_state = [&](const Expr& x) {
    return sharers == 1 ? x : x.at(counting(b, DType::i32, heads) / static_cast<double>(sharers), 2);
  };
  const Expr q = for_each_state(by_head(0, given_query_heads));
  const Expr k = for_each_state(by_head(1, key_heads));
  const Expr v = by_head(2, heads);
  const Expr decay = rule.decays ? exp(by_head(4, heads)) : Expr(1);
  const Expr rate = rule.corrects ? Expr(b, b.unsqueeze(n.input(5), {-1})).to(wide) : Expr(1);
  const Dim& batch = q.shape()[0];
  const Dim& key_size = q.shape()[3];
  const Dim& value_size = v.shape()[3];
  const Value past = n.optional_input(3);
  const Value initial =
      b.broadcast_to(past ? b.cast(past, wide) : b.scalar(0, wide), {batch, heads, key_size, value_size});

  const auto step = [&](Value time, const Data& carried) -> Data {
    const auto row = [&](const Expr& x) { return Expr(b, b.unsqueeze(x.at(time, 1), {2})); };
    const auto column = [&](const Expr& x) { return Expr(b, b.unsqueeze(x.at(time, 1), {3})); };
    Expr state(b, carried.front().value);
    if (rule.decays) state = state * column(decay);
    const Expr written = rule.corrects ? row(rate) * (row(v) - matmul(row(k), state)) : row(v);
    state = (state + column(k) * written).reshaped(initial.shape());
    const Value output = matmul(q.at(time, 1).reshaped({batch, heads, query_heads / heads, key_size}), state);
    Data next = {Value(state), appended(b, carried[1], output)};
    if (n.gives(2)) next.push_back(appended(b, carried[2], Value(state)));
    return next;
  };
  const Dim& length = q.shape()[1];
  Data start = {initial, sequence_of({})};
  if (n.gives(2)) start.push_back(sequence_of({}));
  const Data end = repeat_times(b, b.size_value(length, DType::i64), start, step);
  const auto over_time = [&](size_t index) { return Expr(b, b.move_axis(stacked(b, end[index], length), 0, 1)); };
  const float given = n.number("scale", 0);
  const Expr scale = given != 0 ? Expr(given) : 1 / sqrt(size_expr(b, key_size, wide));
  const Expr outputs = over_time(1).reshaped({batch, q.shape()[1], query_heads * value_size});
  const DType state_type = past ? past.dtype() : dtype;
  Values results = {(outputs * scale).to(dtype), b.cast(end.front().value, state_type)};
  if (n.gives(2)) results.push_back(over_time(2).to(state_type));
  return results;
}

constexpr auto rows = std::to_array<OnnxOp>({
    {"LinearAttention", linear_attention},
    {"com.microsoft.LinearAttention", linear_attention},
});

}  // namespace

OnnxOps linear_attention_ops() { return rows; }

}  // namespace ingot::onnx
