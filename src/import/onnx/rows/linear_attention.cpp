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
  const auto heads = n.attr<int64_t>("kv_num_heads");
  const auto query_heads = n.attr<int64_t>("q_num_heads");
  require(heads > 0 && query_heads % heads == 0, "{} query heads cannot share {} states", query_heads, heads);
  const DType dtype = n.input(0).dtype();
  const DType wide = arithmetic_dtype(dtype);
  const auto by_head = [&](size_t index, int64_t count) {
    require(n.input(index).rank() == 3, "{} must have 3 axes", n.input(index).type());
    return Expr(b, as_heads(b, n.input(index), count)).to(wide);
  };
  const Expr q = by_head(0, query_heads);
  const Expr k = by_head(1, heads);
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
    return {Value(state), appended(b, carried.back(), output)};
  };
  const Dim& length = q.shape()[1];
  const Data end = repeat_times(b, b.size_value(length, DType::i64), {initial, sequence_of({})}, step);
  const float given = n.number("scale", 0);
  const Expr scale = given != 0 ? Expr(given) : 1 / sqrt(size_expr(b, key_size, wide));
  const Expr outputs = Expr(b, b.move_axis(stacked(b, end.back(), length), 0, 1))
                           .reshaped({batch, q.shape()[1], query_heads * value_size});
  return {(outputs * scale).to(dtype), b.cast(end.front().value, past ? past.dtype() : dtype)};
}

constexpr auto rows = std::to_array<OnnxOp>({
    {"LinearAttention", linear_attention},
    {"com.microsoft.LinearAttention", linear_attention},
});

}  // namespace

OnnxOps linear_attention_ops() { return rows; }

}  // namespace ingot::onnx
